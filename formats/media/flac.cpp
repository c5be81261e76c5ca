// Walks FLAC. A frame does not state its size, so it ends at the first header before which its
// CRC-16 matches.
#include <utility>

#include "formats/media/crc16.h"
#include "formats/media/flac_frame.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

/// 65,535 samples of 32 bits in 8 channels, uncompressed, with room to spare.
constexpr std::size_t max_flac_frame_bytes = 3 << 20;

class FlacWalker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    if (!has_all_metadata_) return read_metadata();
    if (!has(max_flac_frame_bytes)) return;
    const std::string_view bytes = peek(max_flac_frame_bytes);
    if (!next_) next_ = FlacFrameHeader::parse(bytes);
    if (!next_ && bytes.starts_with("TAG")) return stop();
    if (!next_) {
      fail(left() < FlacFrameHeader::max_bytes ? Condition::truncated : Condition::corrupt,
           "no frame begins at byte {}", offset());
    }
    const FlacFrameHeader header = *next_;
    if (const std::optional<std::size_t> size = find_next(bytes, header)) {
      advance(*size);
    } else {
      check_last(bytes, header);
      stop();
    }
    samples_ += header.samples;
  }

  void finish() override {
    if (!has_all_metadata_ || !stream_) fail(Condition::truncated, "it ends within its metadata");
    MediaInfo info = stream_->audio;
    const std::uint64_t stated = std::exchange(info.audio_samples, samples_);
    if (samples_ < stated) fail(Condition::truncated, "it has {} of {} samples", samples_, stated);
    if (stated > 0 && samples_ > stated)
      warn(fmt::format("it has {} samples, but its header states only {}", samples_, stated));
    report(info);
  }

 private:
  void read_metadata() {
    constexpr std::size_t first_bytes = 8 + FlacStreamInfo::bytes;
    if (!has(first_bytes)) return;
    if (!stream_) {
      if (left() < first_bytes) return stop();
      stream_ = FlacStreamInfo::parse(peek(first_bytes).substr(8));
      if ((byte_at(peek(8), 4) & 0x7F) != 0 || stream_->audio.sample_rate == 0)
        fail(Condition::corrupt, "its STREAMINFO block is invalid");
      return advance(4);
    }
    const std::uint32_t header = big_endian(peek(4));
    const std::uint64_t block_bytes = 4 + (header & 0xFFFFFF);
    if (left() < block_bytes) return stop();
    if (header == 0) fail(Condition::corrupt, "its metadata has zeros at byte {}", offset());
    has_all_metadata_ = header >> 31 != 0;
    advance(block_bytes);
  }

  /// Sets `next_`, and returns the size of the frame before it.
  std::optional<std::size_t> find_next(std::string_view bytes, const FlacFrameHeader& header) {
    Crc16Check crc;
    std::size_t checked = 0;
    for (std::size_t at = find_flac_sync(bytes, header.bytes); at < bytes.size();
         at = find_flac_sync(bytes, at + 1)) {
      const std::optional<FlacFrameHeader> next = FlacFrameHeader::parse(bytes.substr(at));
      if (!next ||
          !(next->number == header.number + 1 || next->number == header.number + header.samples)) {
        continue;
      }
      crc.add(bytes.substr(checked, at - checked));
      checked = at;
      if (!crc.matches()) continue;
      next_ = next;
      return at;
    }
    return std::nullopt;
  }

  /// For a frame that the expected one does not follow.
  void check_last(std::string_view bytes, const FlacFrameHeader& header) {
    const FlacStreamInfo& stream = stream_.value();
    const auto matches = [](std::string_view frame) {
      Crc16Check crc;
      crc.add(frame);
      return crc.matches();
    };
    const bool is_complete = samples_ + header.samples == stream.audio.audio_samples;
    if (is_complete && bytes.size() == left() && bytes.back() != '\0' && matches(bytes)) return;
    const std::optional<std::size_t> size = measure_flac_frame(bytes, header, stream.bits);
    if (!size && bytes.size() == left())
      fail(Condition::truncated, "it ends within the frame at byte {}", offset());
    if (!size || !matches(bytes.substr(0, *size)))
      fail(Condition::corrupt, "the frame at byte {} does not match its checksum", offset());
    check_trailer(bytes.substr(*size), offset() + *size, is_complete);
  }

  void check_trailer(std::string_view rest, std::uint64_t at, bool is_complete) {
    if (rest.starts_with("fLaC"))
      return warn(fmt::format("a second stream begins at byte {}, which decoders ignore", at));
    if (rest.empty() || is_complete || rest.starts_with("TAG") || rest.starts_with("APETAGEX") ||
        rest.starts_with("ID3")) {
      return;
    }
    if (rest.size() < FlacFrameHeader::max_bytes && rest.starts_with('\xff'))
      fail(Condition::truncated, "it ends within the frame at byte {}", at);
    // Without a stated length, a few other bytes may be a trailer that a writer to a pipe has left.
    if (stream_.value().audio.audio_samples == 0 && rest.size() < 64)
      return warn(fmt::format("the {} bytes after its last frame are not audio", rest.size()));
    fail(Condition::corrupt, "a frame is missing or damaged at byte {}", at);
  }

  std::optional<FlacStreamInfo> stream_;
  bool has_all_metadata_ = false;
  std::optional<FlacFrameHeader> next_;
  std::uint64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_flac(const WalkCursor& start) {
  return std::make_unique<FlacWalker>(start);
}

}  // namespace shard::recording
