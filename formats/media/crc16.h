// Crc16Check: tells whether bytes end in their own CRC-16, as FLAC and MP3 compute it.
#pragma once

#include <array>
#include <bit>

#include "formats/common/bytes.h"

namespace shard::recording {

/// The polynomial 0x8005 is (x + 1)(x^15 + x + 1). So the bytes pass if their parity is even, and
/// they are a multiple of the second factor. Its fourth power, x^60 + x^4 + 1, takes seven bytes
/// at a time with two shifts, which is several times as fast as tables. Its higher powers fold
/// whole words, without any shift.
class Crc16Check {
 public:
  void add(std::string_view bytes) {
    if (rest_ != 0 || bytes.size() < sizeof(Folded<Block>)) return add_serially(bytes);
    // Folding keeps the remainder, but not the parity.
    Block sum{};
    const Folded<Block> blocks = fold<Block>(bytes, sum);
    const std::uint64_t parity = parity_ ^ sum[0] ^ sum[1];
    std::uint64_t unused = 0;
    add_serially(text_of(fold<std::uint64_t>(text_of(blocks), unused)));
    parity_ = parity;
  }

  [[nodiscard]] bool matches() const {
    std::uint64_t rest = rest_;
    while (rest >> 15 != 0) rest = (rest & 0x7FFF) ^ (rest >> 15) ^ (rest >> 15 << 1);
    return rest == 0 && std::popcount(parity_) % 2 == 0;
  }

 private:
  using Block [[gnu::vector_size(16)]] = std::uint64_t;
  template <class Word>
  struct Folded {
    Word words[15];  // NOLINT(*-avoid-c-arrays): std::array would drop the vector attribute
  };

  template <class Word>
  static std::string_view text_of(const Folded<Word>& folded) {
    return as_text(std::as_bytes(std::span(&folded, 1)));
  }

  /// Returns 15 words with the same remainder as `bytes`, and adds every word to `sum`. With y as
  /// the shift by one word, y^15 = y + 1.
  template <class Word>
  static Folded<Word> fold(std::string_view bytes, Word& sum) {
    const std::size_t head = bytes.size() % sizeof(Folded<Word>);
    std::array<char, sizeof(Folded<Word>)> padded{};
    bytes.copy(padded.data() + padded.size() - head, head);
    auto folded = std::bit_cast<Folded<Word>>(padded);
    Word* const words = &folded.words[0];
    for (const Word& word : folded.words) sum ^= word;
    for (bytes.remove_prefix(head); !bytes.empty(); bytes.remove_prefix(sizeof(folded))) {
      const Word overflow = words[0];
#pragma GCC unroll 15
      for (std::size_t i = 0; i < 15; ++i) {
        Word next;
        std::memcpy(&next, bytes.data() + (i * sizeof(Word)), sizeof(Word));
        sum ^= next;
        words[i] ^= i < 14 ? next ^ words[i + 1] : next;
      }
      words[13] ^= overflow;
      words[14] ^= overflow;
    }
    return folded;
  }

  void add_serially(std::string_view bytes) {
    std::uint64_t rest = rest_;
    std::uint64_t parity = parity_;
    for (; bytes.size() >= 8; bytes.remove_prefix(7)) {
      const std::uint64_t word = __builtin_bswap64(load<std::uint64_t>(bytes.data())) >> 8;
      rest = shift_in<56>(rest, word);
      parity ^= word;
    }
    for (const char c : bytes) {
      rest = shift_in<8>(rest, static_cast<unsigned char>(c));
      parity ^= static_cast<unsigned char>(c);
    }
    rest_ = rest;
    parity_ = parity;
  }

  template <unsigned Bits>
  static std::uint64_t shift_in(std::uint64_t rest, std::uint64_t word) {
    const std::uint64_t overflow = rest >> (60 - Bits);
    return (rest << (Bits + 4) >> 4) ^ word ^ overflow ^ (overflow << 4);
  }

  std::uint64_t rest_ = 0;  ///< Below 2^60.
  std::uint64_t parity_ = 0;
};

}  // namespace shard::recording
