// Walks the chunks of WAV and AIFF, and the outermost chunks of AVI.
#include <array>
#include <cmath>
#include <utility>

#include "formats/common/text.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

constexpr std::size_t chunk_header_bytes = 8;
constexpr std::size_t riff_form_bytes = 12;

/// Writers to a pipe state about 2 or 4 GiB: FFmpeg 0xFFFFFFFF, SoX 0x7FFFF000 and for AIFF
/// 0x7F000008, GStreamer 0x7FFF0000 and arecord 0x80000000.
bool is_placeholder_length(std::uint64_t length) {
  return (length >= 0xFFFF0000 && length <= 0xFFFFFFFF) ||
         (length >= 0x7EFF0000 && length <= 0x8000FFFF) || length >> 62 != 0;
}

bool is_chunk_name(std::string_view name) {
  return name.size() == 4 && std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
}

/// A file over 1 GiB is a series of RIFF chunks.
class AviWalker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    if (!has(riff_form_bytes)) return;
    if (left() < riff_form_bytes || peek(4) != "RIFF") return stop();
    const auto length = load<std::uint32_t>(&peek(8)[4]);
    if (is_placeholder_length(length)) return stop();
    // Some writers count the header too.
    if (length > left()) fail(Condition::truncated, "{} bytes are missing", length + 8 - left());
    advance(chunk_header_bytes + round_up(length, 2));
  }

  void finish() override {
    fail(Condition::unchecked,
         "it is AVI, of which only the size is"
         " checked");
  }
};

class WaveWalker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    constexpr std::size_t parsed_bytes = 64;
    if (!has(parsed_bytes)) return;
    const std::string_view head = peek(parsed_bytes);
    if (form_.empty()) return read_form(head);
    // Some writers leave out the byte that pads a chunk of odd length.
    if (std::exchange(may_be_padded_, false) &&
        (head[0] == '\0' || !is_chunk_name(head.substr(0, 4))))
      return advance(1);
    if (head.size() < chunk_header_bytes || !is_chunk_name(head.substr(0, 4))) return stop();
    read_chunk(head.substr(0, 4), number(head.substr(4, 4)), head.substr(chunk_header_bytes));
  }

  void finish() override {
    if (!data_bytes_ || info_.sample_rate == 0) {
      if (left() < chunk_header_bytes && stated_end_ != cursor.file_bytes)
        fail(Condition::truncated, "it ends before its samples begin");
      fail(Condition::corrupt, "its {} chunk is missing or invalid",
           data_bytes_ ? "format" : "data");
    }
    if (frame_bytes_ > 0) {
      info_.audio_samples = *data_bytes_ / frame_bytes_;
    } else if (stated_samples_ > 0 || bytes_per_second_ == 0) {
      info_.audio_samples = stated_samples_;
    } else {
      info_.audio_samples =
          to_count(static_cast<double>(*data_bytes_) / bytes_per_second_ * info_.sample_rate);
    }
    report(info_);
  }

 private:
  [[nodiscard]] std::uint32_t number(std::string_view bytes) const {
    std::string copy(bytes);
    if (!is_big_endian_) std::ranges::reverse(copy);
    return big_endian(copy);
  }

  void read_form(std::string_view head) {
    if (head.size() < riff_form_bytes) fail(Condition::truncated, "it ends within its header");
    is_big_endian_ = head.starts_with("FORM") || head.starts_with("RIFX");
    form_ = head.substr(8, 4);
    if (form_ == "AVI ") {
      successor = std::make_unique<AviWalker>(cursor);
      return;
    }
    if (!is_one_of(form_, std::array{"WAVE", "AIFF", "AIFC"})) fail(Condition::unknown, "");
    stated_end_ = offset() + chunk_header_bytes + number(head.substr(4, 4));
    advance(riff_form_bytes);
  }

  void read_chunk(std::string_view name, std::uint64_t length, std::string_view content) {
    advance(chunk_header_bytes);
    if (name == "data" || name == "SSND") {
      length = measure_data(length, content);
      // SSND begins with an offset and a block size.
      data_bytes_ = name == "data" ? length : length - std::min<std::uint64_t>(length, 8);
    } else if (length <= left()) {
      ByteReader reader(content.substr(0, length));
      if (name == "fmt ") read_format(reader);
      if (name == "COMM") read_common(reader);
      if (name == "fact" && length >= 4) stated_samples_ = number(reader.take(4));
      if (name == "ds64") long_data_bytes_ = load<std::uint64_t>(reader.take(16).data() + 8);
    }
    if (data_bytes_ && info_.sample_rate > 0) stop();
    may_be_padded_ = length % 2 == 1;
    advance(length);
  }

  /// The outer size is often wrong in valid files, so it can only excuse a loss.
  std::uint64_t measure_data(std::uint64_t length, std::string_view content) {
    if (long_data_bytes_ && (length == 0xFFFFFFFF || length == 0)) length = *long_data_bytes_;
    const bool is_chunk_next = content.size() >= chunk_header_bytes &&
                               is_chunk_name(content.substr(0, 4)) &&
                               number(content.substr(4, 4)) <= left();
    if (length == 0 && left() > 0 && !is_chunk_next) {
      warn("its header states no samples, but data follows. Some decoders return nothing");
      return left();
    }
    if (length <= left()) return length;
    if (is_placeholder_length(length) && (!long_data_bytes_ || length >> 62 != 0)) return left();
    if (stated_end_ != cursor.file_bytes && length != cursor.file_bytes &&
        length + chunk_header_bytes != cursor.file_bytes) {
      fail(Condition::truncated, "it has {} of {} bytes of samples", left(), length);
    }
    warn(fmt::format("its header states {} bytes of samples, but it has {}", length, left()));
    return left();
  }

  void read_format(ByteReader& reader) {
    const std::uint32_t codec = number(reader.take(2));
    info_.channels = number(reader.take(2));
    info_.sample_rate = info_.channels > 0 ? number(reader.take(4)) : 0;
    bytes_per_second_ = number(reader.take(4));
    const std::uint32_t block_bytes = number(reader.take(2));
    // PCM, floats, A-law, mu-law, and the extensible header that they may have.
    const bool is_plain = codec == 1 || codec == 3 || codec == 6 || codec == 7 || codec == 0xFFFE;
    frame_bytes_ = is_plain ? block_bytes : 0;
  }

  void read_common(ByteReader& reader) {
    info_.channels = number(reader.take(2));
    stated_samples_ = number(reader.take(4));
    const std::uint32_t bits = number(reader.take(2));
    const auto exponent = static_cast<int>(number(reader.take(2)) & 0x7FFF);
    const double rate = std::ldexp(number(reader.take(8).substr(0, 4)), exponent - 16383 - 31);
    info_.sample_rate =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(to_count(rate), 1 << 30));
    if (form_ == "AIFF") frame_bytes_ = info_.channels * ((bits + 7) / 8);
    if (form_ != "AIFC" || reader.size() < 4) return;
    // With these codecs, the header counts packets.
    const std::string_view codec = reader.take(4);
    if (codec == "ima4") stated_samples_ *= 64;
    if (codec == "MAC3" || codec == "MAC6") stated_samples_ *= 6;
  }

  std::string form_;
  bool is_big_endian_ = false;
  bool may_be_padded_ = false;
  std::uint64_t stated_end_ = 0;
  std::optional<std::uint64_t> long_data_bytes_;  ///< From RF64's ds64.
  std::optional<std::uint64_t> data_bytes_;
  std::uint32_t frame_bytes_ = 0;  ///< 0 if the samples are compressed.
  std::uint32_t bytes_per_second_ = 0;
  std::uint64_t stated_samples_ = 0;
  MediaInfo info_;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_wave(const WalkCursor& start) {
  return std::make_unique<WaveWalker>(start);
}

}  // namespace shard::recording
