// Two ways to go through a shard's bytes and find its samples and its faults.
#pragma once

#include <functional>
#include <span>

#include "formats/tar/scanner.h"
#include "verify/locate.h"

namespace shard {

struct SeenMember {
  std::string_view field;
  Extent extent;  ///< Without an index, `header_crc` is 0, and so is `crc` without a manifest.
  std::string payload;  ///< If the consumer wants it, which may then move it away.
};

struct SeenSample {
  std::string_view key;
  std::uint64_t offset = 0;  ///< Of its first header.
  std::span<SeenMember> members;
};

/// Any of the functions may be empty.
struct Consumer {
  /// Gets each sample that shows no damage. Its views last for the call only.
  std::function<void(const SeenSample&)> take;
  std::function<bool(const SeenMember&)> wants_payload;
  /// Only without an index, as our own headers are all alike.
  std::function<void(const tar::Member&)> see_header;
  std::function<void()> see_global_header_at_end;
};

struct SampleCounts {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;  ///< There, but faulty or impossible to vouch for.
  std::uint64_t lost = 0;     ///< On record, but not there.

  SampleCounts& operator+=(const SampleCounts& other) {
    intact += other.intact;
    damaged += other.damaged;
    lost += other.lost;
    return *this;
  }
};

struct WalkResult {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;  ///< Of the whole shard, if it is on record.
};

/// The arguments of the functions that make a walk must outlive it.
class Walk {
 public:
  virtual ~Walk() = default;
  /// Takes the shard's next bytes. Every call but the last must bring whole tar blocks.
  virtual void feed(Bytes bytes) = 0;
  virtual WalkResult finish() = 0;
  /// Of the samples that have ended.
  [[nodiscard]] virtual SampleCounts so_far() const = 0;
  /// Whether it has seen a fault, which it may report only in finish().
  [[nodiscard]] virtual bool saw_fault() const = 0;
};

/// Compares every header, payload and padding with the index. It cannot lose its place, so it
/// names each damaged sample, however much is damaged.
std::unique_ptr<Walk> make_indexed_walk(const ShardFile& shard, const Index& index,
                                        FindingLog& findings, const Consumer& consumer);

/// Follows the tar's own headers, and groups members as the webdataset package does.
std::unique_ptr<Walk> make_scanning_walk(const ShardFile& shard, FindingLog& findings,
                                         const Consumer& consumer);

/// The first if there is an index, and otherwise the second.
inline std::unique_ptr<Walk> make_walk(const ShardFile& shard, const Index* index,
                                       FindingLog& findings, const Consumer& consumer) {
  return index != nullptr ? make_indexed_walk(shard, *index, findings, consumer)
                          : make_scanning_walk(shard, findings, consumer);
}

}  // namespace shard
