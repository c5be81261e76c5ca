// ShardWriter: writes one shard, its checksums and its indexes into a folder, in one pass.
#pragma once

#include "writer/shard_sink.h"
#include "writer/staging/staged_shard.h"

namespace shard {

struct MemberData {
  std::string_view field;
  std::string_view source;
  std::uint64_t size = 0;
  const std::byte* payload = nullptr;  ///< Unused by append_streamed().
  std::optional<IndexedImage> image;
  std::optional<std::uint32_t> crc;  ///< The payload's CRC32C, if it is known already.
  std::optional<MediaInfo> media;
};

struct SampleData {
  std::string_view key;
  std::span<const MemberData> members;  ///< Sorted by field.
};

/// Use from one thread at a time. After any Error, only destruction is allowed.
class ShardWriter {
 public:
  /// What a buffer needs beyond the tar bytes of its samples.
  static constexpr std::size_t buffer_slack_bytes = Appender::slack_bytes + page_bytes;

  /// Fills `into` with a member's bytes from `offset` on. One more tar block after `into` may be
  /// overwritten too. Returns false to withdraw the sample.
  using Fill =
      std::function<bool(std::size_t member, std::uint64_t offset, std::span<std::byte> into)>;

  virtual ~ShardWriter() = default;

  /// The uncompressed bytes written so far.
  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Copies the payloads.
  virtual void append(std::span<const SampleData> samples) = 0;

  /// For payloads that are in `buffer`, each at or after its offset in a tar that starts at
  /// `begin`. The tar writer copies nothing if all are at that offset and `begin` is
  /// `size() % page_bytes`. The buffer goes to the pool.
  virtual void append_in_place(Buffer buffer, std::size_t begin,
                               std::span<const SampleData> samples) = 0;

  /// For a sample of any size, in pieces of about `piece_bytes`. Returns false, and undoes
  /// the sample, if `fill` does. `fill` may set the members' `image` and `media`.
  virtual bool append_streamed(const SampleData& sample, std::size_t piece_bytes,
                               const Fill& fill) = 0;

  /// Ends the shard, syncs it and writes its indexes.
  [[nodiscard]] virtual StagedShard commit() = 0;
};

/// `planned` gives the name, the split, the maximum number of samples, and their rough size.
std::unique_ptr<ShardWriter> make_tar_writer(const WriterContext& context, const Path& folder,
                                             const ShardInfo& planned);
std::unique_ptr<ShardWriter> make_record_writer(const WriterContext& context, const Path& folder,
                                                const ShardInfo& planned);

inline std::unique_ptr<ShardWriter> make_shard_writer(const WriterContext& context,
                                                      const Path& folder,
                                                      const ShardInfo& planned) {
  return (context.target.type.is_tar() ? make_tar_writer : make_record_writer)(context, folder,
                                                                               planned);
}

}  // namespace shard
