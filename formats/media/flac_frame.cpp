// Reads FLAC's headers, and skips over the subframes of one frame. RFC 9639 specifies them.
#include "formats/media/flac_frame.h"

#include <array>

#include "formats/common/cpu_dispatch.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

constexpr auto crc8_table = [] {
  std::array<std::uint8_t, 256> table{};
  for (unsigned i = 0; i < table.size(); ++i) {
    unsigned crc = i;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x80) != 0 ? 0x107 : 0);
    table[i] = static_cast<std::uint8_t>(crc);
  }
  return table;
}();

SHARD_KERNEL std::size_t find_byte_pair(const char* bytes, std::size_t from, std::size_t size) {
  constexpr std::size_t stride = 128;
  const char first = bytes[0];
  const char second = bytes[1];
  for (; from + stride < size; from += stride) {
    std::uint8_t found = 0;
    for (std::size_t i = from; i < from + stride; ++i) {
      found |= static_cast<std::uint8_t>(static_cast<std::uint8_t>(bytes[i] == first) &
                                         static_cast<std::uint8_t>(bytes[i + 1] == second));
    }
    if (found != 0) break;
  }
  const std::string_view text(bytes, size - 1);
  for (from = text.find(first, from); from < text.size(); from = text.find(first, from + 1)) {
    if (bytes[from + 1] == second) return from;
  }
  return size;
}

/// Past the end, it reads ones, which end every code.
class SubframeSkipper {
 public:
  SubframeSkipper(std::string_view bytes, std::size_t start) : bytes_(bytes), bit_(8 * start) {}

  [[nodiscard]] std::uint64_t bytes_taken() const { return divide_up(bit_, 8); }

  void skip(std::uint64_t samples, std::uint64_t bits) {
    const std::uint64_t type = read(7) & 0x3F;
    if (read(1) != 0) bits -= std::min(bits, read_unary() + 1);
    if (type < 8) {
      bit_ += bits * (type == 0 ? 1 : samples);
      return;
    }
    const std::uint64_t order = type >= 32 ? type - 31 : type - 8;
    bit_ += order * bits;
    if (type >= 32) {
      const std::uint64_t precision = read(4) + 1;
      bit_ += 5 + (order * precision);
    }
    skip_residual(samples, order);
  }

 private:
  std::uint64_t read(unsigned count) {
    std::uint64_t value = 0;
    for (; count > 0; --count, ++bit_) {
      const unsigned byte = bit_ / 8 < bytes_.size() ? byte_at(bytes_, bit_ / 8) : 0xFF;
      value = (value << 1) | ((byte >> (7 - (bit_ % 8))) & 1);
    }
    return value;
  }

  std::uint64_t read_unary() {
    std::uint64_t zeros = 0;
    while (read(1) == 0) ++zeros;
    return zeros;
  }

  void skip_residual(std::uint64_t samples, std::uint64_t order) {
    const unsigned parameter_bits = read(2) == 0 ? 4 : 5;
    const std::uint64_t partitions = std::uint64_t{1} << read(4);
    for (std::uint64_t partition = 0; partition < partitions; ++partition) {
      std::uint64_t count = samples / partitions;
      if (partition == 0) count -= std::min(count, order);
      const std::uint64_t parameter = read(parameter_bits);
      if (parameter + 1 == 1U << parameter_bits) {
        const std::uint64_t plain_bits = read(5);
        bit_ += count * plain_bits;
        continue;
      }
      for (; count > 0; --count) {
        read_unary();
        bit_ += parameter;
      }
    }
  }

  std::string_view bytes_;
  std::uint64_t bit_;
};

std::uint32_t block_samples(unsigned code, std::string_view stated) {
  if (code == 1) return 192;
  if (code < 6) return 144U << code;
  return code < 8 ? big_endian(stated) + 1 : 1U << code;
}

}  // namespace

FlacStreamInfo FlacStreamInfo::parse(std::string_view block) {
  const auto packed = big_endian<std::uint64_t>(ByteReader(block).take(bytes).substr(10, 8));
  return {.audio = {.sample_rate = static_cast<std::uint32_t>(packed >> 44),
                    .channels = static_cast<std::uint32_t>((packed >> 41) & 7) + 1,
                    .audio_samples = packed & 0xF'FFFF'FFFF},
          .bits = static_cast<unsigned>((packed >> 36) & 31) + 1};
}

std::optional<FlacFrameHeader> FlacFrameHeader::parse(std::string_view frame) {
  constexpr std::array<unsigned, 8> bits_by_code{0, 8, 12, 0, 16, 20, 24, 32};
  if (frame.size() < 6 || big_endian(frame.substr(0, 2)) >> 1 != 0x7FFC) return std::nullopt;
  const unsigned size_code = byte_at(frame, 2) >> 4;
  const unsigned rate_code = byte_at(frame, 2) & 15;
  FlacFrameHeader header{.channel_code = byte_at(frame, 3) >> 4,
                         .bits = bits_by_code.at((byte_at(frame, 3) >> 1) & 7)};
  // The number is coded as UTF-8 would code it.
  const auto ones = static_cast<unsigned>(std::countl_one(static_cast<std::uint8_t>(frame[4])));
  const std::size_t number_end = 4 + std::max(ones, 1U);
  const std::size_t size_bytes = size_code == 6 || size_code == 7 ? size_code - 5 : 0;
  const std::size_t rate_bytes = rate_code < 12 ? 0 : std::min(rate_code - 11, 2U);
  header.bytes = number_end + size_bytes + rate_bytes + 1;
  if (size_code == 0 || rate_code == 15 || header.channel_code > 10 || ones == 1 || ones == 8 ||
      header.bytes > frame.size()) {
    return std::nullopt;
  }
  unsigned crc = 0;
  for (std::size_t i = 0; i < header.bytes; ++i) crc = crc8_table.at(crc ^ byte_at(frame, i));
  if (crc != 0) return std::nullopt;
  header.number = byte_at(frame, 4) & (0x7FU >> ones);
  for (std::size_t i = 5; i < number_end; ++i)
    header.number = (header.number << 6) | (byte_at(frame, i) & 0x3F);
  header.samples = block_samples(size_code, frame.substr(number_end, size_bytes));
  return header;
}

std::size_t find_flac_sync(std::string_view bytes, std::size_t from) {
  return dispatch<find_byte_pair>(bytes.data(), from, bytes.size());
}

std::optional<std::size_t> measure_flac_frame(std::string_view bytes, const FlacFrameHeader& header,
                                              unsigned stream_bits) {
  SubframeSkipper skipper(bytes, header.bytes);
  const unsigned code = header.channel_code;
  for (unsigned channel = 0; channel < (code < 8 ? code + 1 : 2); ++channel) {
    // The difference of two channels takes one more bit.
    const bool is_side = code >= 8 && channel == (code == 9 ? 0 : 1);
    skipper.skip(header.samples, (header.bits > 0 ? header.bits : stream_bits) + (is_side ? 1 : 0));
  }
  const std::uint64_t size = skipper.bytes_taken() + 2;
  return size <= bytes.size() ? std::optional(size) : std::nullopt;
}

}  // namespace shard::recording
