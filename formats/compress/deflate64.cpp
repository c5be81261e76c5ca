// The Deflate64 decoder: RFC 1951 with a 64 KiB window, two more distance codes, and 16 extra bits
// for the last length code.
#include "formats/compress/deflate64.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace shard {
namespace {

[[noreturn]] void throw_bad_deflate64() { throw FormatError("Deflate64: the data is not valid"); }

/// Reads bits, the least significant first.
class DeflateBits {
 public:
  explicit DeflateBits(const std::function<Bytes()>& read) : read_(read) {}

  /// At most 32 bits. Zeros stand in for those past the end.
  unsigned peek(unsigned count) {
    if (held_ < count) refill();
    return static_cast<unsigned>(bits_ & ((std::uint64_t{1} << count) - 1));
  }

  unsigned take(unsigned count) {
    const unsigned value = peek(count);
    if (held_ < count) throw FormatError("Deflate64: the data ends too early");
    bits_ >>= count;
    held_ -= count;
    return value;
  }

  void skip_to_byte() { take(held_ % 8); }

 private:
  void refill() {
    for (; held_ <= 56; held_ += 8) {
      if (input_.empty()) input_ = read_();
      if (input_.empty()) return;
      bits_ |= std::to_integer<std::uint64_t>(input_.front()) << held_;
      input_ = input_.subspan(1);
    }
  }

  const std::function<Bytes()>& read_;
  Bytes input_;
  std::uint64_t bits_ = 0;
  unsigned held_ = 0;
};

/// A canonical Huffman code. Short codes are looked up, and long ones found bit by bit.
class DeflateCode {
 public:
  explicit DeflateCode(std::span<const std::uint8_t> lengths) : symbols_(lengths.size()) {
    for (const std::uint8_t length : lengths) ++counts_[length];
    counts_[0] = 0;
    std::array<unsigned, max_bits + 1> next_code{};
    std::array<unsigned, max_bits + 1> next_rank{};
    for (unsigned length = 1; length <= max_bits; ++length) {
      next_code[length] = (next_code[length - 1] + counts_[length - 1]) << 1;
      next_rank[length] = next_rank[length - 1] + counts_[length - 1];
      if (next_code[length] + counts_[length] > 1U << length) throw_bad_deflate64();
    }
    for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
      const unsigned length = lengths[symbol];
      if (length == 0) continue;
      symbols_[next_rank[length]++] = symbol;
      const unsigned code = next_code[length]++;
      unsigned reversed = 0;
      for (unsigned bit = 0; bit < length; ++bit) reversed = (reversed << 1) | ((code >> bit) & 1);
      for (; length <= table_bits && reversed < table_.size(); reversed += 1U << length)
        table_[reversed] = static_cast<std::uint16_t>((symbol << 4) | length);
    }
  }

  unsigned decode(DeflateBits& bits) const {
    if (const unsigned entry = table_[bits.peek(table_bits)]; entry != 0) {
      bits.take(entry & 15);
      return entry >> 4;
    }
    unsigned past_first = 0;  // how far the code lies past the first one of its length
    unsigned rank = 0;
    for (unsigned length = 1; length <= max_bits; ++length) {
      past_first = (past_first << 1) | bits.take(1);
      if (past_first < counts_[length]) return symbols_[rank + past_first];
      past_first -= counts_[length];
      rank += counts_[length];
    }
    throw_bad_deflate64();
  }

 private:
  static constexpr unsigned max_bits = 15;
  static constexpr unsigned table_bits = 10;

  std::array<unsigned, max_bits + 1> counts_{};         ///< Of the codes of each length.
  std::vector<unsigned> symbols_;                       ///< In the order of their codes.
  std::array<std::uint16_t, 1 << table_bits> table_{};  ///< A symbol, and four bits of length.
};

class Inflater64 {
 public:
  Inflater64(const std::function<Bytes()>& read, const std::function<void(Bytes)>& write)
      : bits_(read), write_(write) {}

  void run() {
    for (bool is_last = false; !is_last;) {
      is_last = bits_.take(1) != 0;
      const unsigned type = bits_.take(2);
      if (type == 0) {
        copy_stored_block();
      } else if (type == 3) {
        throw_bad_deflate64();
      } else {
        decode_block(type == 1 ? fixed_codes() : read_codes());
      }
    }
    write_(as_bytes(output_));
  }

 private:
  struct BlockCodes {
    DeflateCode literals;  ///< And lengths.
    DeflateCode distances;
  };

  static constexpr std::size_t window_bytes = 64 << 10;
  static constexpr unsigned end_of_block = 256;
  static constexpr unsigned last_length_code = 285;

  static const BlockCodes& fixed_codes() {
    static const BlockCodes codes = [] {
      std::vector<std::uint8_t> lengths(288, 8);
      std::fill(&lengths[144], &lengths[256], 9);
      std::fill(&lengths[256], &lengths[280], 7);
      return BlockCodes{DeflateCode(lengths), DeflateCode(std::vector<std::uint8_t>(32, 5))};
    }();
    return codes;
  }

  BlockCodes read_codes() {
    constexpr auto order = std::to_array<std::size_t>(
        {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15});
    const unsigned literals = 257 + bits_.take(5);
    const unsigned total = literals + 1 + bits_.take(5);
    std::array<std::uint8_t, order.size()> length_lengths{};
    for (const std::size_t symbol : std::span(order).first(4 + bits_.take(4)))
      length_lengths[symbol] = static_cast<std::uint8_t>(bits_.take(3));
    const DeflateCode length_code(length_lengths);
    std::vector<std::uint8_t> lengths;
    while (lengths.size() < total) {
      const unsigned symbol = length_code.decode(bits_);
      if (symbol < 16) {
        lengths.push_back(static_cast<std::uint8_t>(symbol));
      } else if (symbol > 16) {
        lengths.resize(lengths.size() + (symbol == 17 ? 3 + bits_.take(3) : 11 + bits_.take(7)));
      } else if (lengths.empty()) {
        throw_bad_deflate64();
      } else {
        const std::uint8_t previous = lengths.back();
        lengths.resize(lengths.size() + 3 + bits_.take(2), previous);
      }
    }
    if (lengths.size() > total) throw_bad_deflate64();
    const std::span all(lengths);
    return {DeflateCode(all.first(literals)), DeflateCode(all.subspan(literals))};
  }

  void copy_stored_block() {
    bits_.skip_to_byte();
    const unsigned size = bits_.take(16);
    if ((size ^ bits_.take(16)) != 0xFFFF) throw_bad_deflate64();
    write_old_output();
    for (unsigned i = 0; i < size; ++i) output_ += static_cast<char>(bits_.take(8));
  }

  void decode_block(const BlockCodes& codes) {
    while (true) {
      write_old_output();
      const unsigned symbol = codes.literals.decode(bits_);
      if (symbol == end_of_block) return;
      if (symbol < end_of_block) {
        output_ += static_cast<char>(symbol);
        continue;
      }
      if (symbol > last_length_code) throw_bad_deflate64();
      const unsigned length =
          3 + (symbol == last_length_code ? bits_.take(16) : read_value(symbol - 257, 4));
      const unsigned distance = 1 + read_value(codes.distances.decode(bits_), 2);
      if (distance > output_.size()) throw_bad_deflate64();
      for (unsigned i = 0; i < length; ++i) output_ += output_[output_.size() - distance];
    }
  }

  /// The codes of lengths and distances come in groups, each with one more extra bit.
  unsigned read_value(unsigned code, unsigned group_size) {
    if (code < group_size) return code;
    const unsigned extra_bits = (code / group_size) - 1;
    return ((group_size + (code % group_size)) << extra_bits) + bits_.take(extra_bits);
  }

  /// Now and then, passes on the output that no distance can reach.
  void write_old_output() {
    if (output_.size() < 8 * window_bytes) return;
    const std::size_t old = output_.size() - window_bytes;
    write_(as_bytes(output_).first(old));
    output_.erase(0, old);
  }

  DeflateBits bits_;
  const std::function<void(Bytes)>& write_;
  std::string output_;
};

}  // namespace

void inflate64(const std::function<Bytes()>& read, const std::function<void(Bytes)>& write) {
  Inflater64(read, write).run();
}

}  // namespace shard
