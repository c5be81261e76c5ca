#pragma once

#include <functional>
#include <span>

#include "dataset/staged_shard.h"
#include "formats/common/crc32c.h"
#include "formats/index/builder.h"
#include "io/appender.h"
#include "io/engines.h"

namespace shard {

struct MemberData {
  std::string_view field;
  std::string_view source;
  std::uint64_t size = 0;
  const std::byte* payload = nullptr;  ///< Unused by append_streamed().
  std::optional<PictureSizes> picture;
};

struct SampleData {
  std::string_view key;
  std::span<const MemberData> members;
};

/// Writes one shard, its checksums and its indexes into a folder, in one pass. Use from one
/// thread at a time. Every call may throw Error, after which only destruction is allowed.
class ShardWriter {
 public:
  /// What a buffer needs beyond the tar bytes of its samples.
  static constexpr std::size_t buffer_slack_bytes = 2 * page_bytes;

  /// Fills `into` with a member's bytes from `offset` on. One more tar block after `into` may be
  /// overwritten too. Returns false to withdraw the sample.
  using Fill =
      std::function<bool(std::size_t member, std::uint64_t offset, std::span<std::byte> into)>;

  /// `engines` and `pool` must outlive the writer.
  ShardWriter(Engines& engines, BufferPool& pool, Path folder, std::string name, std::string split,
              std::uint64_t expected_bytes);

  [[nodiscard]] std::uint64_t size() const { return appender_.size(); }

  /// Lays `samples` out in `buffer` from `begin` on, and writes them. A payload may lie in the
  /// buffer already, at its final place or beyond. Nothing is copied if all are at their place and
  /// `begin` is `size() % page_bytes`.
  void append(Buffer buffer, std::size_t begin, std::span<const SampleData> samples);

  /// For a sample of any size, in pieces of about `piece_bytes`. Returns false, leaving no trace
  /// of the sample, if `fill` does.
  bool append_streamed(const SampleData& sample, std::size_t piece_bytes, const Fill& fill);

  /// Ends the tar, syncs it and writes its indexes.
  [[nodiscard]] StagedShard commit();

 private:
  std::byte* put_header(std::byte* at, std::string_view key, const MemberData& member,
                        Extent& extent);
  std::byte* put_padding(std::byte* at, Extent& extent);
  std::optional<Extent> stream_member(const SampleData& sample, std::size_t number,
                                      std::size_t piece_bytes, const Fill& fill);

  BufferPool& pool_;
  Path folder_;
  std::string name_;
  std::string split_;
  File file_;
  Appender appender_;
  IndexBuilder index_;
  PartedCrc crc_;
  std::uint64_t member_start_ = 0;
  std::string member_name_;
};

}  // namespace shard
