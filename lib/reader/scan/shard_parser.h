// The ways to go through a shard's bytes and find its samples and its faults.
#pragma once

#include <functional>
#include <span>

#include "formats/tar/scanner.h"
#include "reader/locate/locate.h"

namespace shard {

struct ScannedMember {
  std::string_view field;
  Extent extent;            ///< Without an index, it has checksums only if the consumer wants them.
  std::string payload;      ///< If the consumer wants it, which may then move it away.
  bool is_decoded = false;  ///< Its content is not its stored bytes, and is always in `payload`.

  [[nodiscard]] std::uint64_t size() const { return is_decoded ? payload.size() : extent.size; }
};

struct ScannedSample {
  std::string_view key;
  std::uint64_t offset = 0;  ///< Of its first header.
  std::uint64_t end = 0;
  std::span<ScannedMember> members;
  /// If there is one: the index, which knows more of it, and its number there.
  const Index* index = nullptr;
  std::size_t number = 0;

  /// The file that a member came from. Empty if it was generated; `KEY.FIELD` if that is unknown.
  [[nodiscard]] std::string source_of(std::size_t member) const {
    if (index != nullptr) return index->source(number, index->first_member(number) + member);
    return std::string(key).append(1, '.').append(members[member].field);
  }
};

/// What is left of a sample that damage has touched.
enum class Salvage : std::uint8_t {
  payloads,  ///< All, by their checksums.
  perhaps,   ///< Its members show no fault, but it may have had more.
  nothing,
};

/// Any of the functions may be empty.
struct SampleConsumer {
  /// Gets each sample that shows no damage. Its views last for the call only.
  std::function<void(const ScannedSample&)> take;
  std::function<bool(const ScannedMember&)> wants_payload;
  /// Only without an index, as our own headers are all alike.
  std::function<void(const tar::TarEntry&)> see_header;
  std::function<void()> see_global_header_at_end;
  /// Gets the samples that `take` does not, as far as their keys are known.
  std::function<void(const ScannedSample&, Salvage)> see_damaged;
  /// Gets all plain bytes, before the samples in them.
  std::function<void(Bytes)> see_bytes;
  bool wants_checksums = false;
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

struct ParseResult {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;  ///< Of all plain bytes, if on record or the consumer wants checksums.
};

/// What it refers to must outlive the walk.
struct ParseContext {
  const ShardFile& shard;
  FindingLog& findings;
  const SampleConsumer& consumer;
  std::uint64_t memory_bytes = 0;  ///< A record is held whole, and may be no larger.
};

class ShardParser {
 public:
  virtual ~ShardParser() = default;
  /// Takes the shard's next bytes. Every call but the last must bring whole tar blocks.
  virtual void feed(Bytes bytes) = 0;
  virtual ParseResult finish() = 0;
  /// Of the samples that have ended.
  [[nodiscard]] virtual SampleCounts so_far() const = 0;
  /// Whether it has seen a fault, which it may report only in finish().
  [[nodiscard]] virtual bool saw_fault() const = 0;
};

/// Compares every header, payload and padding with the index. It cannot lose its place, so it
/// names each damaged sample, however much is damaged.
std::unique_ptr<ShardParser> make_indexed_parser(const ParseContext& context, const Index& index);

/// Follows the tar's own headers, and groups members as the webdataset package does.
std::unique_ptr<ShardParser> make_tar_parser(const ParseContext& context);

/// Parses the records of TFRecord, MDS or Parquet.
std::unique_ptr<ShardParser> make_record_parser(const ParseContext& context);

/// The first if there is an index, and otherwise the one for the shard's format.
inline std::unique_ptr<ShardParser> make_parser(const ParseContext& context, const Index* index) {
  if (index != nullptr) return make_indexed_parser(context, *index);
  return context.shard.type.format == Format::webdataset ? make_tar_parser(context)
                                                         : make_record_parser(context);
}

/// Passes on the samples from `first` on as an index has them, with no payload read.
void visit_indexed(const Index& index, const std::function<void(const ScannedSample&)>& visit,
                   std::size_t first = 0);

}  // namespace shard
