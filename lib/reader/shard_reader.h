// ShardReader: fetches members from anywhere in one shard, and verifies their checksums.
#pragma once

#include <map>

#include "reader/read_plan.h"
#include "reader/scan/seekable_zstd.h"
#include "reader/scan/shard_stream.h"

namespace shard {

/// Consecutive samples of one shard, which are read together and verified.
struct SampleChunk {
  std::size_t first = 0;  ///< Samples and members are numbered as in the index.
  std::size_t count = 0;
  std::shared_ptr<const Index> index;

  // Set by reading.
  std::shared_ptr<std::byte[]> memory;
  std::uint64_t offset = 0;             ///< Where in the shard `memory` starts.
  std::map<std::size_t, Error> faults;  ///< By sample. The calls below are for intact samples only.

  [[nodiscard]] std::string_view content(std::size_t member) const {
    const Extent extent = index->extent(member);
    return index->decoded_value(member).value_or(
        as_text({memory.get() + (extent.offset - offset), extent.size}));
  }
  [[nodiscard]] std::optional<std::string_view> find(std::size_t sample,
                                                     std::string_view field) const {
    for (const std::size_t member : index->members_of(sample)) {
      if (index->field(member) == field) return content(member);
    }
    return std::nullopt;
  }
};

/// How many samples of a shard to read together: from 1 to `max_samples`.
inline std::uint64_t chunk_samples(const ShardEntry& shard, std::uint64_t max_samples) {
  // Small enough to be verified while it is still in the core's own cache.
  constexpr std::uint64_t chunk_bytes = 512 << 10;
  return std::clamp<std::uint64_t>(chunk_bytes / ((shard.uncompressed_bytes / shard.samples) + 1),
                                   1, max_samples);
}

/// The one read that fills a chunk. It does no I/O: fill memory() from offset(), then finish().
class ChunkRead {
 public:
  using Allocate = std::function<std::shared_ptr<std::byte[]>(std::size_t bytes)>;

  /// Gives the chunk its memory. The offset and the memory's size are multiples of `alignment`.
  ChunkRead(SampleChunk& chunk, std::size_t alignment, const Allocate& allocate);

  [[nodiscard]] std::uint64_t offset() const { return chunk_.offset; }
  [[nodiscard]] std::size_t wanted_bytes() const { return wanted_bytes_; }
  /// Longer than wanted_bytes().
  [[nodiscard]] std::span<std::byte> memory() const {
    return {chunk_.memory.get(), plan_.buffer_bytes()};
  }

  /// Verifies the `bytes` that came, and sets the chunk's `faults`. Returns their number without
  /// those that were read only for alignment.
  std::uint64_t finish(const ShardFile& shard, std::uint64_t bytes);

 private:
  SampleChunk& chunk_;
  ReadPlan plan_;
  std::size_t wanted_bytes_ = 0;
};

using PieceSink = std::function<void(std::string_view)>;

/// Offsets count uncompressed bytes. Unless the shard is uncompressed or seekable zstd, the reader
/// decodes it from the start and keeps its position, so reading in order takes linear time. Use
/// from one thread at a time. Every call throws Error if the file cannot be read. What arrives
/// damaged from a store is fetched once more.
class ShardReader {
 public:
  using Allocate = ChunkRead::Allocate;

  /// `shard` must outlive the reader. A step back of more than `history_bytes` restarts decoding.
  explicit ShardReader(const ShardFile& shard, std::size_t history_bytes = 0)
      : ShardReader(shard, shard.open(), history_bytes) {}
  /// For a shard that is open already, and not for direct I/O.
  ShardReader(const ShardFile& shard, std::unique_ptr<ReadableFile> file,
              std::size_t history_bytes = 0);

  /// Passes a member to `take` in pieces, before its status is known.
  MemberStatus read(const Extent& extent, const PieceSink& take);
  /// Fills a chunk with one read, and returns the number of bytes read. Damage becomes its
  /// `faults`. If the shard is uncompressed, several threads may call this at once.
  std::uint64_t read(SampleChunk& chunk, const Allocate& allocate);

 private:
  MemberStatus read_once(const Extent& extent, const PieceSink& take);
  std::uint64_t read_once(SampleChunk& chunk, const Allocate& allocate);
  /// Makes the next read fetch a damaged range from the store. Returns false if it should not.
  bool forget(std::uint64_t offset, std::uint64_t size);
  /// Returns how many bytes of the range exist.
  std::uint64_t read_range(std::uint64_t offset, std::uint64_t size, const PieceSink& take);
  /// Each returns some bytes from `offset` on, or none at the end of the shard and at damage.
  std::string_view frame_at(std::uint64_t offset);
  std::string_view stream_at(std::uint64_t offset);

  const ShardFile& shard_;
  std::unique_ptr<ReadableFile> file_;
  bool is_remote_ = is_url(shard_.path);
  unsigned restarts_ = 0;

  std::optional<SeekableZstd> frames_;
  /// Recently decoded frames, with their numbers. Frame n is in slot n % size().
  std::vector<std::pair<std::optional<std::size_t>, std::string>> decoded_frames_;

  std::unique_ptr<Engine> engine_;
  std::optional<BlockRing> ring_;  ///< Holds the last blocks that were decoded.
  std::optional<ShardStream> stream_;
  std::uint64_t decoded_bytes_ = 0;
  std::uint64_t decoded_blocks_ = 0;
};

/// The Error for a member that is not intact.
Error damaged_member_error(Location where, std::string_view field, MemberStatus status);

}  // namespace shard
