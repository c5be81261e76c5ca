// Parses EBML, the track list and the headers of blocks. RFC 9559 specifies them.
#include "formats/media/matroska_tracks.h"

#include <cmath>

#include "formats/media/walker.h"

namespace shard::recording {
namespace {

constexpr std::uint32_t timestamp_scale_id = 0x2AD7B1;
constexpr std::uint32_t duration_id = 0x4489;
constexpr std::uint32_t track_entry_id = 0xAE;
constexpr std::uint32_t track_number_id = 0xD7;
constexpr std::uint32_t track_type_id = 0x83;
constexpr std::uint32_t codec_id = 0x86;
constexpr std::uint32_t default_duration_id = 0x23E383;
constexpr std::uint32_t codec_delay_id = 0x56AA;
constexpr std::uint32_t encodings_id = 0x6D80;
constexpr std::uint32_t video_id = 0xE0;
constexpr std::uint32_t width_id = 0xB0;
constexpr std::uint32_t height_id = 0xBA;
constexpr std::uint32_t audio_id = 0xE1;
constexpr std::uint32_t rate_id = 0xB5;
constexpr std::uint32_t output_rate_id = 0x78B5;
constexpr std::uint32_t channels_id = 0x9F;

std::string_view element_in(std::string_view parent, std::uint32_t id) {
  return take_element(parent, id).value_or("");
}

double float_in(std::string_view parent, std::uint32_t id, double otherwise) {
  const std::string_view bytes = element_in(parent, id);
  double value = otherwise;
  if (bytes.size() == 4) value = std::bit_cast<float>(big_endian(bytes));
  if (bytes.size() == 8) value = std::bit_cast<double>(big_endian<std::uint64_t>(bytes));
  return std::isfinite(value) ? value : otherwise;
}

double seconds_in(std::string_view parent, std::uint32_t id, std::uint64_t otherwise = 0) {
  return static_cast<double>(number_in(parent, id, otherwise)) / 1e9;
}

MediaInfo format_of_track(std::string_view entry) {
  const auto small = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  const std::uint64_t type = number_in(entry, track_type_id);
  if (const std::string_view video = element_in(entry, video_id); type == 1)
    return {.width = small(number_in(video, width_id)),
            .height = small(number_in(video, height_id))};
  if (type != 2) return {};
  const std::string_view audio = element_in(entry, audio_id);
  const double rate = float_in(audio, output_rate_id, float_in(audio, rate_id, 8000));
  // Opus decodes to 48 kHz, whatever the rate of its source.
  return {.sample_rate =
              element_in(entry, codec_id).starts_with("A_OPUS") ? 48000 : small(to_count(rate)),
          .channels = small(number_in(audio, channels_id, 1))};
}

}  // namespace

EbmlNumber EbmlNumber::parse(std::string_view start) {
  if (start.empty()) return {1};
  const auto bytes =
      static_cast<std::size_t>(std::countl_zero(static_cast<std::uint8_t>(start[0]))) + 1;
  if (bytes > 8) return {};
  const std::uint64_t mask = (std::uint64_t{1} << (7 * bytes)) - 1;
  return {bytes, big_endian<std::uint64_t>(start.substr(0, bytes)) & mask};
}

std::optional<EbmlHeader> EbmlHeader::parse(std::string_view start) {
  const std::size_t id_bytes = EbmlNumber::parse(start).bytes;
  if (id_bytes == 0 || id_bytes > 4) return std::nullopt;
  const EbmlNumber size = EbmlNumber::parse(start.substr(std::min(id_bytes, start.size())));
  if (size.bytes == 0) return std::nullopt;
  EbmlHeader header{big_endian(start.substr(0, id_bytes)), id_bytes + size.bytes};
  if (size.value + 1 != std::uint64_t{1} << (7 * size.bytes)) header.size = size.value;
  return header;
}

std::optional<std::string_view> take_element(std::string_view& parent, std::uint32_t id) {
  while (!parent.empty()) {
    const std::optional<EbmlHeader> header = EbmlHeader::parse(parent);
    if (!header || !header->size) throw FormatError("an element is invalid");
    ByteReader reader(parent);
    const std::string_view content =
        reader.take(header->bytes + *header->size).substr(header->bytes);
    parent = reader.rest();
    if (header->id == id) return content;
  }
  return std::nullopt;
}

std::uint64_t number_in(std::string_view parent, std::uint32_t id, std::uint64_t otherwise) {
  const std::optional<std::string_view> bytes = take_element(parent, id);
  return bytes ? big_endian<std::uint64_t>(*bytes) : otherwise;
}

void MatroskaTracks::read_info(std::string_view info) {
  tick_seconds_ = seconds_in(info, timestamp_scale_id, 1'000'000);
  stated_ticks_ = float_in(info, duration_id, 0);
}

void MatroskaTracks::read_tracks(std::string_view tracks) {
  while (const std::optional<std::string_view> entry = take_element(tracks, track_entry_id)) {
    if (tracks_.size() == max_tracks)
      fail(Condition::unchecked, "it has more than {} tracks", max_tracks);
    const std::string_view codec = element_in(*entry, codec_id);
    const bool has_nal_units =
        (codec.starts_with("V_MPEG4/ISO/AVC") || codec.starts_with("V_MPEGH/ISO/HEVC")) &&
        element_in(*entry, encodings_id).empty();
    tracks_.try_emplace(
        number_in(*entry, track_number_id),
        TrackTotals{format_of_track(*entry),
                    has_nal_units ? PacketKind::nal_units : PacketKind::any,
                    seconds_in(*entry, default_duration_id), seconds_in(*entry, codec_delay_id)});
  }
}

std::pair<PacketKind, std::size_t> MatroskaTracks::add_block(std::string_view start,
                                                             std::uint64_t cluster_time) {
  const EbmlNumber number = EbmlNumber::parse(start);
  const auto found = tracks_.find(number.value);
  if (number.bytes == 0 || found == tracks_.end())
    fail(Condition::corrupt, "a block belongs to no track");
  ByteReader reader(start);
  reader.take(number.bytes);
  const auto relative = static_cast<std::int16_t>(big_endian(reader.take(2)));
  const bool is_laced = (reader.get<std::uint8_t>() & 6) != 0;
  const unsigned frames = is_laced ? reader.get<std::uint8_t>() + 1U : 1U;

  TrackTotals& track = found->second;
  const double time = (static_cast<double>(cluster_time) + relative) * tick_seconds_;
  if (track.frames == 0 || time < track.first) track.first = time;
  latest_ = track.frames == 0 || time >= track.last ? &track : nullptr;
  if (latest_ != nullptr) {
    track.last = time;
    track.last_frames = frames;
    track.last_seconds.reset();
  }
  track.frames += frames;
  return {is_laced ? PacketKind::any : track.packet_kind, number.bytes + 3};
}

void MatroskaTracks::set_block_ticks(std::uint64_t ticks) {
  if (latest_ != nullptr) latest_->last_seconds = static_cast<double>(ticks) * tick_seconds_;
}

void MatroskaTracks::discard_nanoseconds(std::uint64_t nanoseconds) {
  if (latest_ != nullptr && nanoseconds < 1'000'000'000)
    latest_->dropped_seconds += static_cast<double>(nanoseconds) / 1e9;
}

double MatroskaTracks::TrackTotals::seconds() const {
  // Unless it is stated, the last block lasts as long as the others do on average.
  const double mean =
      (last - first) / static_cast<double>(std::max<std::uint64_t>(frames - last_frames, 1));
  const double rest =
      last_seconds.value_or(last_frames * (frame_seconds > 0 ? frame_seconds : mean));
  return std::max(last - first + rest - dropped_seconds, 0.0);
}

MediaInfo MatroskaTracks::describe() const {
  MediaInfo info;
  for (const auto& [number, track] : tracks_) {
    if (track.format.sample_rate > 0 && info.audio_samples == 0) {
      info.sample_rate = track.format.sample_rate;
      info.channels = track.format.channels;
      info.audio_samples = to_count(track.seconds() * info.sample_rate);
    } else if (track.format.width > 0 && info.frames == 0) {
      info.frames = track.frames;
      info.width = track.format.width;
      info.height = track.format.height;
    } else {
      continue;
    }
    info.duration = std::max(info.duration, track.seconds());
  }
  return info;
}

}  // namespace shard::recording
