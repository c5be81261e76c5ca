// Builds a HuffmanTable by doubling. The table for n bits is two copies of the table for n - 1
// bits, plus the codes and the runs of literals that take exactly n bits.
#include "formats/png/huffman_table.h"

#include <algorithm>

#include "formats/common/bytes.h"

namespace shard::png {
namespace {

constexpr auto reversed_bytes = [] {
  std::array<std::uint8_t, 256> bytes{};
  for (unsigned i = 1; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::uint8_t>((bytes[i / 2] >> 1) | (i << 7));
  return bytes;
}();

/// Deflate stores a code with its highest bit first, and everything else with its lowest.
std::uint32_t reverse_bits(std::uint64_t bits, unsigned count) {
  const std::uint32_t low = reversed_bytes[bits & 255];
  return ((low << 8) | reversed_bytes[(bits >> 8) & 255]) >> (16 - count);
}

/// The runs of one or two literals, by their number of bits. One more literal can precede each.
class LiteralRuns {
 public:
  void add_single(std::uint32_t index, DeflateSymbol literal) {
    runs_[count_++] = {index, literal};
  }

  /// Follows the singles of `bits` bits. Enters all longer runs of that many bits in `table`.
  void combine(unsigned bits, DeflateSymbol* table) {
    singles_end_[bits] = count_;
    std::size_t count = count_;
    for (unsigned head_bits = 1; head_bits < bits; ++head_bits) {
      const auto heads = between(end_[head_bits - 1], singles_end_[head_bits]);
      if (heads.empty()) continue;
      for (const Run tail : between(end_[bits - head_bits - 1], end_[bits - head_bits])) {
        const std::uint32_t shifted = (tail.symbol.literals() << 16) | (tail.symbol.word & 0xFF);
        const std::size_t is_pair = tail.symbol.literal_count() == 1 ? 1 : 0;
        for (const Run head : heads) {
          const Run run{head.index | (tail.index << head_bits), {head.symbol.word + shifted}};
          table[run.index] = run.symbol;
          runs_[count] = run;
          count += is_pair;
        }
      }
    }
    end_[bits] = count_ = count;
  }

 private:
  struct Run {
    std::uint32_t index;
    DeflateSymbol symbol;
  };

  [[nodiscard]] std::span<const Run> between(std::size_t begin, std::size_t end) const {
    return {runs_.data() + begin, end - begin};
  }

  std::size_t count_ = 0;
  std::array<std::size_t, HuffmanTable::max_index_bits + 1> singles_end_{};
  std::array<std::size_t, HuffmanTable::max_index_bits + 1> end_{};
  /// No pair is a prefix of another, so there are no more pairs than entries.
  std::array<Run, (1 << HuffmanTable::max_index_bits) + HuffmanTable::max_symbols + 1> runs_;
};

}  // namespace

void HuffmanTable::sort_symbols(std::span<const std::uint8_t> lengths,
                                std::span<const DeflateSymbol> meanings) {
  std::array<std::uint32_t, max_code_bits + 1> counts{};
  for (const std::uint8_t length : lengths) ++counts[length];
  std::uint32_t code = 0;
  starts_[1] = 0;
  for (unsigned length = 1; length <= max_code_bits; ++length) {
    first_codes_[length] = 2 * code;
    code = first_codes_[length] + counts[length];
    starts_[length + 1] = starts_[length] + counts[length];
  }
  const std::uint32_t used = starts_.back();
  if (code != 1U << max_code_bits && (used > 1 || used != counts[1]))
    throw FormatError("a Huffman code is incomplete or over-subscribed");
  starts_[0] = used;  // The unused symbols go last.
  auto next = starts_;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const std::uint32_t length = lengths[i];
    sorted_[next[lengths[i]]++] = {meanings[i].word + length +
                                   (meanings[i].has_literals() ? 0 : length << 8)};
  }
}

void HuffmanTable::build(std::span<const std::uint8_t> lengths,
                         std::span<const DeflateSymbol> meanings, unsigned index_bits) {
  sort_symbols(lengths, meanings);
  index_bits_ = index_bits;
  entries_[0] = {DeflateSymbol::long_code};
  LiteralRuns runs;
  for (unsigned bits = 1; bits <= index_bits; ++bits) {
    const std::size_t half = std::size_t{1} << (bits - 1);
    std::copy_n(entries_.data(), half, entries_.data() + half);
    std::uint32_t code = first_codes_[bits];
    for (std::uint32_t rank = starts_[bits]; rank < starts_[bits + 1]; ++rank) {
      const std::uint32_t index = reverse_bits(code++, bits);
      entries_[index] = sorted_[rank];
      if (sorted_[rank].has_literals()) runs.add_single(index, sorted_[rank]);
    }
    runs.combine(bits, entries_.data());
  }
}

DeflateSymbol HuffmanTable::find(std::uint64_t stream) const {
  const std::uint32_t longest = reverse_bits(stream, max_code_bits);
  for (unsigned bits = index_bits_ + 1; bits <= max_code_bits; ++bits) {
    const std::uint32_t offset = (longest >> (max_code_bits - bits)) - first_codes_[bits];
    if (offset < starts_[bits + 1] - starts_[bits]) return sorted_[starts_[bits] + offset];
  }
  return {DeflateSymbol::invalid};
}

}  // namespace shard::png
