// Walks the pages of Ogg, and takes each stream's length from its last granule position.
#include <isa-l/crc.h>

#include <array>
#include <map>
#include <utility>

#include "formats/media/flac_frame.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

constexpr std::size_t page_header_bytes = 27;
constexpr std::size_t max_page_bytes = page_header_bytes + 255 + (std::size_t{255} * 255);
/// More than one page can hold, so a stream whose first position is above it began earlier.
constexpr std::uint64_t max_page_samples = std::uint64_t{255} * 8192;

bool matches_page_crc(std::string_view page) {
  constexpr std::size_t crc_offset = 22;
  constexpr std::array<char, 4> blank{};
  // ISA-L inverts the value before and after, and Ogg does not.
  std::uint32_t crc = ~0U;
  for (const std::string_view part :
       {page.substr(0, crc_offset), {blank.data(), blank.size()}, page.substr(crc_offset + 4)}) {
    crc = crc32_ieee(crc, reinterpret_cast<const unsigned char*>(part.data()), part.size());
  }
  return ~crc == load<std::uint32_t>(&page[crc_offset]);
}

struct OggStream {
  MediaInfo format;
  double frames_per_second = 0;  ///< Only for video.
  unsigned keyframe_shift = 0;
  std::uint64_t skipped_samples = 0;

  std::uint32_t next_page = 0;
  std::uint64_t position = 0;
  bool lacks_start = false;
  bool has_ended = false;

  /// A codec that is not known here leaves the format empty.
  void identify(std::string_view packet) {
    const auto little = [&](std::size_t at) { return load<std::uint32_t>(&packet[at]); };
    const auto big = [&](std::size_t at, std::size_t size) {
      return big_endian(packet.substr(at, size));
    };
    if (packet.starts_with("\x01vorbis") && packet.size() >= 16) {
      format = {.sample_rate = little(12), .channels = byte_at(packet, 11)};
    } else if (packet.starts_with("OpusHead") && packet.size() >= 12) {
      format = {.sample_rate = 48000, .channels = byte_at(packet, 9)};
      skipped_samples = load<std::uint16_t>(&packet[10]);
    } else if (packet.starts_with("\177FLAC") && packet.size() >= 17) {
      format = FlacStreamInfo::parse(packet.substr(17)).audio;
    } else if (packet.starts_with("Speex   ") && packet.size() >= 52) {
      format = {.sample_rate = little(36), .channels = little(48)};
    } else if (packet.starts_with("\x80theora") && packet.size() >= 42 && big(26, 4) > 0) {
      format = {.width = big(14, 3), .height = big(17, 3)};
      frames_per_second = static_cast<double>(big(22, 4)) / big(26, 4);
      keyframe_shift = (big(40, 2) >> 5) & 31;
    }
  }
};

class OggWalker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    if (!has(max_page_bytes)) return;
    const std::string_view bytes = peek(max_page_bytes);
    if (!std::string_view("OggS").starts_with(bytes.substr(0, 4))) {
      // Tags may follow the last page. Elsewhere, the page numbers show whether a page was lost.
      if (!junk_) junk_ = offset();
      if (bytes.size() == left() && bytes.find("OggS") == std::string_view::npos) return stop();
      return advance(std::min(bytes.find("OggS"), std::max<std::size_t>(bytes.size(), 4) - 3));
    }
    std::size_t body = page_header_bytes;
    if (bytes.size() >= body) body += byte_at(bytes, page_header_bytes - 1);
    std::size_t size = body;
    for (std::size_t i = page_header_bytes; i < std::min(body, bytes.size()); ++i)
      size += byte_at(bytes, i);
    if (size > bytes.size())
      fail(Condition::truncated, "it ends within the page at byte {}", offset());
    if (!matches_page_crc(bytes.substr(0, size)))
      fail(Condition::corrupt, "the page at byte {} does not match its checksum", offset());
    take_page(bytes, bytes.substr(body, size - body));
    advance(size);
  }

  void finish() override {
    end_link();
    if (info_.sample_rate == 0 && info_.width == 0) {
      warn("only the pages of its unknown codec were checked", Condition::unchecked);
    } else {
      report(info_);
    }
  }

 private:
  [[nodiscard]] bool have_all_ended() const {
    return std::ranges::all_of(streams_, [](const auto& it) { return it.second.has_ended; });
  }

  void take_page(std::string_view header, std::string_view body) {
    const unsigned flags = byte_at(header, 5);
    const auto serial = load<std::uint32_t>(&header[14]);
    const auto number = load<std::uint32_t>(&header[18]);
    const bool is_first = (flags & 2) != 0;
    if (is_first) begin_stream(serial, number, body);
    has_data_pages_ = !is_first;
    const auto found = streams_.find(serial);
    if (found == streams_.end())
      fail(Condition::corrupt, "the stream of the page at byte {} has no first page", offset());
    OggStream& stream = found->second;
    if (number != stream.next_page) {
      if (stream.position > 0 || junk_)
        fail(Condition::corrupt, "page {} is missing at byte {}", stream.next_page, offset());
      warn("its first pages of audio are missing, as in a recording of a live stream");
      stream.lacks_start = true;
    }
    if (const auto junk = std::exchange(junk_, std::nullopt))
      warn(fmt::format("the {} bytes at byte {} are no page", offset() - *junk, *junk));
    stream.next_page = number + 1;
    stream.has_ended = stream.has_ended || (flags & 4) != 0;
    const auto position = load<std::uint64_t>(&header[6]);
    if (position >> 63 != 0 || position == 0) return;
    if (stream.position == 0 && (stream.lacks_start || position > max_page_samples))
      stream.skipped_samples = position;
    stream.position = position;
  }

  void begin_stream(std::uint32_t serial, std::uint32_t number, std::string_view packet) {
    if (has_data_pages_) end_link();
    if (streams_.size() == max_tracks)
      fail(Condition::unchecked, "it has more than {} streams", max_tracks);
    OggStream& stream = streams_[serial] = {.next_page = number};
    stream.identify(packet);
    if (!audio_ && stream.format.sample_rate > 0) audio_ = serial;
    if (!video_ && stream.frames_per_second > 0) video_ = serial;
  }

  /// A chained file is a series of links, each with its own streams.
  void end_link() {
    if (!have_all_ended())
      fail(Condition::truncated, "its last page, before byte {}, does not end the stream",
           offset());
    double seconds = 0;
    if (audio_) seconds = add_audio(streams_.at(*audio_));
    if (video_) seconds = std::max(seconds, add_video(streams_.at(*video_)));
    info_.duration += seconds;
    streams_.clear();
    audio_ = video_ = std::nullopt;
  }

  /// Both return the seconds.
  double add_audio(const OggStream& stream) {
    if (stream.format.sample_rate == 0) return 0;
    if (info_.sample_rate == 0) {
      info_.sample_rate = stream.format.sample_rate;
      info_.channels = stream.format.channels;
    } else {
      warn("it is a chain of several streams, of which some decoders return only the first");
    }
    const std::uint64_t samples =
        stream.position - std::min(stream.position, stream.skipped_samples);
    info_.audio_samples += samples;
    return static_cast<double>(samples) / stream.format.sample_rate;
  }

  double add_video(const OggStream& stream) {
    if (stream.frames_per_second <= 0) return 0;
    const std::uint64_t keyframe = stream.position >> stream.keyframe_shift;
    const std::uint64_t frames = keyframe + (stream.position - (keyframe << stream.keyframe_shift));
    info_.frames += frames;
    info_.width = stream.format.width;
    info_.height = stream.format.height;
    return static_cast<double>(frames) / stream.frames_per_second;
  }

  std::map<std::uint32_t, OggStream> streams_;
  std::optional<std::uint32_t> audio_;
  std::optional<std::uint32_t> video_;
  bool has_data_pages_ = false;
  std::optional<std::uint64_t> junk_;  ///< Where other bytes began after the latest page.
  MediaInfo info_;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_ogg(const WalkCursor& start) {
  return std::make_unique<OggWalker>(start);
}

}  // namespace shard::recording
