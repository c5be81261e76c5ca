// inflate_symbols(): the Inflater's hot loop, which decodes the literals and matches of one block.
#pragma once

#include "formats/common/bytes.h"
#include "formats/png/huffman_table.h"

namespace shard::png {

/// How far inflate_symbols() may read and write past its limits.
inline constexpr std::size_t max_input_overrun = 32;
inline constexpr std::size_t max_output_overrun = 320;

struct InflateCursor {
  const std::uint8_t* input;
  std::size_t input_bit;
  std::size_t input_limit;  ///< In bytes.
  std::uint8_t* output;     ///< No match may reach before it.
  std::size_t output_bytes;
  std::size_t output_limit;
};

/// The next bits of the input. After refill(), all 64 are valid and 56 may be consumed.
class BitBuffer {
 public:
  SHARD_KERNEL BitBuffer(const std::uint8_t* input, std::size_t bit) : next_(input + (bit / 8)) {
    refill();
    consume({static_cast<std::uint32_t>(bit % 8)});
    refill();
  }

  SHARD_KERNEL void refill() {
    bits_ |= load<std::uint64_t>(next_) << (count_ & 63);
    next_ += 7 - ((count_ >> 3) & 7);
    count_ |= 56;
  }

  SHARD_KERNEL void consume(DeflateSymbol symbol) {
    bits_ >>= symbol.bits();
    count_ -= symbol.word;
  }

  [[nodiscard]] SHARD_KERNEL std::uint64_t bits() const { return bits_; }
  [[nodiscard]] SHARD_KERNEL const std::uint8_t* next() const { return next_; }
  [[nodiscard]] SHARD_KERNEL std::size_t bits_since(const std::uint8_t* input) const {
    return (8 * static_cast<std::size_t>(next_ - input)) - (count_ & 63);
  }

 private:
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  std::uint32_t count_ =
      0;  ///< Only its low six bits count, which saves masking each DeflateSymbol.
};

/// May write 32 bytes too many.
SHARD_KERNEL void copy_match(std::uint8_t* out, std::size_t distance, std::size_t length) {
  using Block = std::uint8_t __attribute__((vector_size(16)));
  const std::uint8_t* from = out - distance;
  const std::uint8_t* const end = out + length;
  if (distance >= sizeof(Block)) [[likely]] {
    do {
      std::memcpy(out, from, sizeof(Block));
      std::memcpy(out + sizeof(Block), from + sizeof(Block), sizeof(Block));
      from += 2 * sizeof(Block);
      out += 2 * sizeof(Block);
    } while (out < end);
  } else if (distance > 8) {
    // Each store overwrites the wrong bytes at the end of the one before.
    Block pattern;
    std::memcpy(&pattern, from, sizeof pattern);
    for (; out < end; out += distance) std::memcpy(out, &pattern, sizeof pattern);
  } else {
    static constexpr std::array<std::uint64_t, 9> repeaters{0,
                                                            0x0101010101010101,
                                                            0x0001000100010001,
                                                            0x0001000001000001,
                                                            0x0000000100000001,
                                                            0x0000010000000001,
                                                            0x0001000000000001,
                                                            0x0100000000000001,
                                                            1};
    static constexpr std::array<std::uint8_t, 9> whole_periods{0, 8, 8, 6, 8, 5, 6, 7, 8};
    const std::uint64_t pattern =
        (load<std::uint64_t>(from) & (~std::uint64_t{0} >> (64 - (8 * distance)))) *
        repeaters[distance];
    for (const std::size_t step = whole_periods[distance]; out < end; out += 4 * step) {
      for (std::size_t i = 0; i < 4; ++i) std::memcpy(out + (i * step), &pattern, sizeof pattern);
    }
  }
}

/// The state of the hot loop, all of which stays in registers.
///
/// The loop's speed is the latency from one look-up to the next. So each look-up comes before the
/// refill that it does not need: at least as many bits are left as a table's index has.
class SymbolDecoder {
 public:
  SHARD_KERNEL SymbolDecoder(const HuffmanTable& literals, const HuffmanTable& distances,
                             const InflateCursor& cursor)
      : in(cursor.input, cursor.input_bit),
        out(cursor.output + cursor.output_bytes),
        literals_(literals),
        distances_(distances),
        literal_mask_(literals.mask()),
        distance_mask_(distances.mask()),
        output_(cursor.output),
        symbol_(next_symbol()) {}

  /// Decodes four look-ups of literals, or fewer and then one other symbol. Returns `end_of_block`,
  /// `invalid`, or `number` if the block goes on.
  SHARD_KERNEL DeflateSymbol::SymbolKind step() {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      if (!symbol_.has_literals())
        return symbol_.kind() == DeflateSymbol::number ? put_match() : put_rare_symbol();
      put_literals();
    }
    in.refill();
    return DeflateSymbol::number;
  }

  BitBuffer in;
  std::uint8_t* out;

 private:
  [[nodiscard]] SHARD_KERNEL DeflateSymbol next_symbol() const {
    return literals_.entries()[in.bits() & literal_mask_];
  }

  SHARD_KERNEL void put_literals() {
    const std::uint32_t bytes = symbol_.literals();
    std::memcpy(out, &bytes, sizeof bytes);
    out += symbol_.literal_count();
    in.consume(symbol_);
    symbol_ = next_symbol();
  }

  /// Up to 36 bits of literals and 17 of the length leave 11 for the index of the distance.
  SHARD_KERNEL DeflateSymbol::SymbolKind put_match() {
    const std::size_t length = symbol_.value(in.bits());
    in.consume(symbol_);
    DeflateSymbol code = distances_.entries()[in.bits() & distance_mask_];
    in.refill();
    if (code.kind() != DeflateSymbol::number) [[unlikely]] {
      if (code.kind() == DeflateSymbol::long_code) code = distances_.find(in.bits());
      if (code.kind() != DeflateSymbol::number) return DeflateSymbol::invalid;
    }
    const std::size_t distance = code.value(in.bits());
    in.consume(code);
    symbol_ = next_symbol();
    in.refill();
    if (distance > static_cast<std::size_t>(out - output_)) [[unlikely]]
      return DeflateSymbol::invalid;
    copy_match(out, distance, length);
    out += length;
    return DeflateSymbol::number;
  }

  SHARD_KERNEL DeflateSymbol::SymbolKind put_rare_symbol() {
    in.refill();
    if (symbol_.kind() == DeflateSymbol::long_code) symbol_ = literals_.find(in.bits());
    if (symbol_.has_literals()) {
      put_literals();
      in.refill();
      return DeflateSymbol::number;
    }
    if (symbol_.kind() == DeflateSymbol::number) return put_match();
    in.consume(symbol_);
    return symbol_.kind();
  }

  const HuffmanTable& literals_;
  const HuffmanTable& distances_;
  std::uint64_t literal_mask_;
  std::uint64_t distance_mask_;
  const std::uint8_t* output_;
  DeflateSymbol symbol_;  ///< What the input starts with.
};

/// Decodes at least one symbol. Returns `end_of_block`, `invalid`, or `number` if it met a limit.
SHARD_KERNEL DeflateSymbol::SymbolKind inflate_symbols(const HuffmanTable& literals,
                                                       const HuffmanTable& distances,
                                                       InflateCursor& cursor) {
  const std::uint8_t* const input_limit = cursor.input + cursor.input_limit;
  const std::uint8_t* const output_limit = cursor.output + cursor.output_limit;
  SymbolDecoder decoder(literals, distances, cursor);
  DeflateSymbol::SymbolKind stop = DeflateSymbol::number;
  do {
    stop = decoder.step();
  } while (stop == DeflateSymbol::number && decoder.in.next() < input_limit &&
           decoder.out < output_limit);
  cursor.input_bit = decoder.in.bits_since(cursor.input);
  cursor.output_bytes = static_cast<std::size_t>(decoder.out - cursor.output);
  return stop;
}

}  // namespace shard::png
