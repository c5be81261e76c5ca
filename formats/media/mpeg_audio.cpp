// Walks the chain of frames of MP3, MP2 and ADTS AAC, with the tags between them.
#include <utility>

#include "formats/media/mpeg_frame.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

/// Frames in a row that show where audio begins, or begins again.
constexpr std::size_t frames_for_sync = 4;
constexpr std::size_t sync_bytes = frames_for_sync * MpegFrame::max_bytes;
constexpr std::uint64_t max_leading_junk_bytes = 1 << 20;
constexpr std::size_t id3v1_bytes = 128;
/// Some encoders pad a frame wrongly.
constexpr std::uint64_t harmless_gap_bytes = 4;

/// The size of the tag that `bytes` begin with, or 0.
std::uint64_t tag_bytes_at(std::string_view bytes) {
  constexpr std::size_t ape_header_bytes = 32;
  if (bytes.starts_with("TAG")) return id3v1_bytes;
  if (!bytes.starts_with("APETAGEX") || bytes.size() < ape_header_bytes)
    return id3_tag_bytes(bytes);
  const bool is_header = (byte_at(bytes, 23) & 0x20) != 0;
  return ape_header_bytes + (is_header ? load<std::uint32_t>(&bytes[12]) : 0);
}

class MpegAudioWalker final : public FramingWalker {
 public:
  explicit MpegAudioWalker(const WalkCursor& start)
      : FramingWalker(start), gap_start_(start.offset) {}

  void step() override {
    if (!has(sync_bytes)) return;
    const std::string_view bytes = peek(sync_bytes);
    const std::optional<MpegFrame> frame = MpegFrame::parse(bytes);
    if (frame && frame->bytes > 0 && (follows_frame(*frame) || begins_chain(bytes, *frame))) {
      if (gap_start_) judge_gap(*std::exchange(gap_start_, std::nullopt));
      frame->bytes > left() ? judge_cut_frame(bytes) : take(*frame, bytes.substr(0, frame->bytes));
    } else if (frame && frame->bytes == 0 && frame->layer == 3 && !last_ &&
               gap_start_ == offset()) {
      fail(Condition::unchecked, "it is MP3 with a free bit rate");
    } else {
      skip_other(bytes);
    }
  }

  void finish() override {
    if (!last_) fail(Condition::unknown, "");
    const std::uint64_t trailer_bytes = cursor.file_bytes - gap_start_.value_or(cursor.file_bytes);
    const bool was_complete = is_complete();
    end_part();
    if (!was_complete && !follows_tag_ && trailer_bytes > MpegFrame::max_bytes / 8)
      warn(fmt::format("its last {} bytes are neither audio nor a tag", trailer_bytes));
    // Some encoders compute every CRC wrongly.
    if (bad_crcs_ > 0 && good_crcs_ > bad_crcs_)
      fail(Condition::corrupt, "the frame at byte {} does not match its checksum", first_bad_crc_);
    if (bad_crcs_ > 0) warn("most of its frames do not match their checksums");
    report(info_);
  }

 private:
  static bool is_alike(const MpegFrame& a, const MpegFrame& b) {
    return a.layer == b.layer && a.sample_rate == b.sample_rate;
  }
  [[nodiscard]] bool follows_frame(const MpegFrame& frame) const {
    return !gap_start_ && last_ && is_alike(frame, *last_);
  }
  /// Whether the frames that a Xing tag counts have all come.
  [[nodiscard]] bool is_complete() const { return counts_.frames > 0 && frames_ >= counts_.frames; }

  [[nodiscard]] bool begins_chain(std::string_view bytes, const MpegFrame& first) const {
    // A short file may end sooner, but a false sync in a trailer must not count for that.
    const bool may_end = gap_start_.value_or(offset()) == offset();
    std::size_t at = 0;
    for (std::size_t count = 0; count < frames_for_sync; ++count) {
      if (at >= bytes.size() || tag_bytes_at(bytes.substr(at)) > 0)
        return may_end || (count > 1 && at <= bytes.size());
      const std::optional<MpegFrame> frame = MpegFrame::parse(bytes.substr(at));
      if (!frame || frame->bytes == 0 || !is_alike(*frame, first)) return false;
      at += frame->bytes;
    }
    return true;
  }

  void take(const MpegFrame& frame, std::string_view bytes) {
    if (last_ && frame.sample_rate != last_->sample_rate) {
      warn(fmt::format("its sample rate changes at byte {}", offset()));
      end_part();
    }
    if (!last_) info_ = {.sample_rate = frame.sample_rate, .channels = frame.channels};
    if (const std::optional<MpegCounts> counts = MpegCounts::parse(frame, bytes)) {
      // A tagger may have put a second such frame directly after the first.
      if (frames_ > 0) end_part();
      counts_ = *counts;
    } else {
      ++frames_;
      samples_ += frame.samples;
      if (frame.has_crc && frame.matches_crc(bytes)) {
        ++good_crcs_;
      } else if (frame.has_crc && bad_crcs_++ == 0) {
        first_bad_crc_ = offset();
      }
    }
    last_ = frame;
    follows_tag_ = false;
    advance(frame.bytes);
    if (!frame.has_crc && frame.layer == 3) take_repeats(frame, bytes.substr(0, 4));
  }

  /// A short cut for the frames that have the same header as `frame`, but for the bits of padding
  /// and of joint stereo, and so need no parsing. One with blank side information may be a tag.
  void take_repeats(const MpegFrame& frame, std::string_view header) {
    constexpr std::uint32_t padding_bit = 1 << 9;
    constexpr std::uint32_t fixed_bits = ~(padding_bit | 0x30);
    const std::uint32_t first = big_endian(header);
    const std::size_t unpadded = frame.bytes - ((first & padding_bit) != 0 ? 1 : 0);
    const std::string_view bytes = cursor.bytes;
    std::size_t at = 0;
    while (unpadded >= 16 && at + unpadded < bytes.size()) {
      const std::uint32_t next = __builtin_bswap32(load<std::uint32_t>(&bytes[at]));
      if (((next ^ first) & fixed_bits) != 0 || load<std::uint32_t>(&bytes[at + 6]) == 0) break;
      at += unpadded + ((next & padding_bit) != 0 ? 1 : 0);
      ++frames_;
      samples_ += frame.samples;
    }
    advance(at);
  }

  /// Joined files have several parts, each with its own counts.
  void end_part() {
    // Some encoders count the frame that holds the counts.
    if (frames_ + 1 < counts_.frames)
      fail(Condition::truncated, "it has {} of {} frames", frames_, counts_.frames);
    samples_ -= std::min(samples_, counts_.padding_samples);
    info_.audio_samples += samples_;
    info_.duration += static_cast<double>(samples_) / last_.value().sample_rate;
    counts_ = {};
    frames_ = samples_ = 0;
  }

  void skip_other(std::string_view bytes) {
    if (!gap_start_ && bytes.size() < 7 && bytes.starts_with('\xff')) return judge_cut_frame(bytes);
    const std::uint64_t tag_bytes = tag_bytes_at(bytes);
    const bool is_in_gap = gap_start_.value_or(offset()) != offset();
    if (last_ && !is_in_gap && (tag_bytes > 0 || bytes.starts_with("LYRICSBEGIN"))) {
      follows_tag_ = true;
      advance(std::max<std::uint64_t>(tag_bytes, 1));
      gap_start_ = offset();
      return;
    }
    if (!gap_start_) gap_start_ = offset();
    if (!last_ && offset() - *gap_start_ > max_leading_junk_bytes) return stop();
    advance(std::min(bytes.find('\xff', 1), bytes.size()));
  }

  /// For bytes that are neither a frame nor a tag, and that more frames follow.
  void judge_gap(std::uint64_t start) {
    const std::uint64_t bytes = offset() - start;
    const bool follows_first_tag = !last_ && start > 0;
    if (bytes <= harmless_gap_bytes || follows_tag_ || follows_first_tag) return;
    if (last_ && !is_complete())
      fail(Condition::corrupt, "its chain of frames is broken for {} bytes at byte {}", bytes,
           start);
    warn(fmt::format("the {} bytes at byte {} are neither audio nor a tag", bytes, start));
  }

  void judge_cut_frame(std::string_view bytes) {
    // A tag at the very end shows that the file was saved so.
    const bool is_tagged =
        bytes.size() > id3v1_bytes && bytes.substr(bytes.size() - id3v1_bytes).starts_with("TAG");
    if (!is_complete() && !is_tagged)
      fail(Condition::truncated, "it ends within the frame at byte {}", offset());
    warn("its last frame is incomplete");
    stop();
  }

  std::optional<std::uint64_t> gap_start_;  ///< Set until the next frame is found.
  bool follows_tag_ = false;
  std::optional<MpegFrame> last_;
  std::uint64_t good_crcs_ = 0;
  std::uint64_t bad_crcs_ = 0;
  std::uint64_t first_bad_crc_ = 0;
  MediaInfo info_;

  // Of the current part.
  MpegCounts counts_;
  std::uint64_t frames_ = 0;
  std::uint64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_mpeg_audio(const WalkCursor& start) {
  return std::make_unique<MpegAudioWalker>(start);
}

}  // namespace shard::recording
