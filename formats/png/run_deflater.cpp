// Writes one deflate block of literals and of matches at the distance 1.
#include "formats/png/run_deflater.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>

#include "formats/common/bytes.h"

namespace shard::png {
namespace {

constexpr std::size_t shortest_run = 3;
constexpr std::size_t longest_run = 258;

/// Its lowest bit is written first.
struct FixedCode {
  std::uint32_t value = 0;
  std::uint32_t bits = 0;
};

constexpr FixedCode fixed_code(std::uint32_t symbol) {
  FixedCode code{symbol - 280 + 0xC0, 8};
  if (symbol < 280) code = {symbol - 256, 7};
  if (symbol < 256) code = {symbol - 144 + 0x190, 9};
  if (symbol < 144) code = {symbol + 0x30, 8};
  std::uint32_t reversed = 0;
  for (std::uint32_t i = 0; i < code.bits; ++i)
    reversed = (reversed << 1) | ((code.value >> i) & 1);
  return {reversed, code.bits};
}

constexpr auto fixed_byte_codes = [] {
  std::array<FixedCode, 256> codes{};
  for (std::uint32_t byte = 0; byte < codes.size(); ++byte) codes.at(byte) = fixed_code(byte);
  return codes;
}();

/// By length: its symbol, its extra bits, and five zeros for the distance.
constexpr auto fixed_run_codes = [] {
  std::array<FixedCode, longest_run + 1> codes{};
  std::size_t length = shortest_run;
  for (std::uint32_t group = 0; length < longest_run; ++group) {
    const FixedCode code = fixed_code(257 + group);
    const std::uint32_t extra_bits = group < 8 ? 0 : (group / 4) - 1;
    for (std::uint32_t extra = 0; extra < 1U << extra_bits; ++extra)
      codes.at(length++) = {code.value | (extra << code.bits), code.bits + extra_bits + 5};
  }
  codes.back() = {fixed_code(285).value, fixed_code(285).bits + 5};
  return codes;
}();

struct FixedCodeWriter {
  std::string out = "\x78\x01";
  std::uint64_t pending = 0;
  std::uint32_t pending_bits = 0;

  void write(FixedCode code) {
    pending |= std::uint64_t{code.value} << pending_bits;
    for (pending_bits += code.bits; pending_bits >= 8; pending_bits -= 8) {
      out += static_cast<char>(pending);
      pending >>= 8;
    }
  }
};

std::size_t end_of_run(std::string_view data, std::size_t begin) {
  const std::uint64_t repeated = 0x0101010101010101U * static_cast<std::uint8_t>(data[begin]);
  std::size_t end = begin + 1;
  while (end + sizeof repeated <= data.size() && load<std::uint64_t>(&data[end]) == repeated)
    end += sizeof repeated;
  while (end < data.size() && data[end] == data[begin]) ++end;
  return end;
}

}  // namespace

std::optional<std::string> deflate_runs(std::string_view data, std::size_t max_bytes) {
  FixedCodeWriter writer;
  writer.write({0b011, 3});  // the last block, with fixed codes
  for (std::size_t at = 0; at < data.size();) {
    if (writer.out.size() > max_bytes) return std::nullopt;
    const FixedCode literal = fixed_byte_codes[static_cast<std::uint8_t>(data[at])];
    const std::size_t end = end_of_run(data, at);
    writer.write(literal);
    for (++at; end - at >= shortest_run; at += std::min(end - at, longest_run))
      writer.write(fixed_run_codes[std::min(end - at, longest_run)]);
    for (; at < end; ++at) writer.write(literal);
  }
  writer.write(fixed_code(256));
  writer.write({0, 7});  // completes the last byte
  put_big_endian(writer.out,
                 std::uint32_t{isal_adler32(1, reinterpret_cast<const unsigned char*>(data.data()),
                                            data.size())});
  return std::move(writer.out);
}

}  // namespace shard::png
