// Decodes the bit fields of MPEG audio and ADTS headers.
#include "formats/media/mpeg_frame.h"

#include <array>

#include "formats/media/crc16.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

std::optional<MpegFrame> parse_adts(std::string_view bytes) {
  constexpr std::array<std::uint32_t, 13> rates{96000, 88200, 64000, 48000, 44100, 32000, 24000,
                                                22050, 16000, 12000, 11025, 8000,  7350};
  constexpr std::size_t header_bytes = 7;
  if (bytes.size() < header_bytes) return std::nullopt;
  const auto header = big_endian<std::uint64_t>(bytes.substr(0, header_bytes));
  const std::size_t rate = (header >> 34) & 15;
  const std::size_t size = (header >> 13) & 0x1FFF;
  if (header >> 44 != 0xFFF || rate >= rates.size() || size < header_bytes) return std::nullopt;
  const auto layout = static_cast<std::uint32_t>((header >> 30) & 7);
  return MpegFrame{size, 1024 * static_cast<std::uint32_t>((header & 3) + 1), rates.at(rate),
                   layout == 7 ? 8 : layout};
}

/// In bits for each second.
std::uint32_t bit_rate(bool is_mpeg1, unsigned layer, unsigned code) {
  constexpr std::array<std::array<std::uint16_t, 15>, 5> tables{{
      {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
      {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
      {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
  }};
  return 1000U * tables.at(is_mpeg1 ? layer - 1 : 2 + std::min(layer, 2U)).at(code);
}

}  // namespace

std::optional<MpegFrame> MpegFrame::parse(std::string_view bytes) {
  if (bytes.size() < 4) return std::nullopt;
  const std::uint32_t header = __builtin_bswap32(load<std::uint32_t>(bytes.data()));
  if (header >> 21 != 0x7FF) return std::nullopt;
  const unsigned layer = 4 - ((header >> 17) & 3);
  if (layer == 4) return parse_adts(bytes);
  const unsigned version = (header >> 19) & 3;  // 3 is MPEG-1, 2 is MPEG-2, and 0 is MPEG-2.5
  const unsigned rate_code = (header >> 10) & 3;
  const unsigned bit_rate_code = (header >> 12) & 15;
  if (version == 1 || rate_code == 3 || bit_rate_code == 15) return std::nullopt;

  constexpr std::array<std::uint32_t, 3> rates{44100, 48000, 32000};
  const bool is_mpeg1 = version == 3;
  const bool is_mono = ((header >> 6) & 3) == 3;
  MpegFrame frame{.samples = layer == 3 && !is_mpeg1 ? 576U : 1152U,
                  .sample_rate = rates.at(rate_code) >> std::min(3 - version, 2U),
                  .channels = is_mono ? 1U : 2U,
                  .layer = layer};
  if (layer == 1) frame.samples = 384;
  const std::uint32_t slot_bytes = layer == 1 ? 4 : 1;
  const std::uint32_t slots = (frame.samples >> (layer == 1 ? 5 : 3)) *
                              bit_rate(is_mpeg1, layer, bit_rate_code) / frame.sample_rate;
  if (slots > 0) frame.bytes = std::size_t{slot_bytes} * (slots + ((header >> 9) & 1));
  if (layer != 3) return frame;
  constexpr std::array<std::size_t, 3> side_sizes{9, 17, 32};
  frame.side_bytes = side_sizes.at((is_mpeg1 ? 1U : 0U) + (is_mono ? 0U : 1U));
  frame.has_crc = ((header >> 16) & 1) == 0;
  return frame;
}

bool MpegFrame::matches_crc(std::string_view frame) const {
  if (frame.size() < 6 + side_bytes) return false;
  // The CRC starts from all ones, which is the same as inverting the first two bytes.
  const std::array<char, 2> start{static_cast<char>(~frame[2]), static_cast<char>(~frame[3])};
  Crc16Check crc;
  crc.add({start.data(), start.size()});
  crc.add(frame.substr(6, side_bytes));
  crc.add(frame.substr(4, 2));
  return crc.matches();
}

std::optional<MpegCounts> MpegCounts::parse(const MpegFrame& header, std::string_view frame) {
  constexpr std::size_t vbri_offset = 36;
  const std::size_t offset = 4 + header.side_bytes;
  // Blank side information tells it from audio that happens to spell a tag.
  if (header.layer != 3 || frame.size() < offset + 12 ||
      !all_zero(as_bytes(frame.substr(6, header.side_bytes - 2)))) {
    return std::nullopt;
  }
  if (frame.size() >= vbri_offset + 18 && frame.substr(vbri_offset, 4) == "VBRI")
    return MpegCounts{big_endian(frame.substr(vbri_offset + 14, 4))};
  std::string_view tag = frame.substr(offset);
  if (header.has_crc && tag.starts_with('\0')) tag.remove_prefix(2);
  if (!tag.starts_with("Xing") && !tag.starts_with("Info")) return std::nullopt;

  const unsigned flags = byte_at(tag, 7);
  MpegCounts counts{(flags & 1) != 0 ? big_endian(tag.substr(8, 4)) : 0};
  const std::size_t encoder =
      8 + (4 * static_cast<std::size_t>(std::popcount(flags & 11))) + ((flags & 4) != 0 ? 100 : 0);
  if (tag.size() < encoder + 24) return counts;
  tag.remove_prefix(encoder);
  if (tag.starts_with("LAME") || tag.starts_with("Lav")) {
    const std::uint32_t both = big_endian(tag.substr(21, 3));
    counts.padding_samples = (both >> 12) + (both & 0xFFF);
  }
  return counts;
}

}  // namespace shard::recording
