// Builds the steps and the states of SkipTables.
#include "formats/jpeg/skip_tables.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace shard::jpeg {
namespace {

/// A block that fills up has no end symbol, so a group of symbols could reach into the next block.
/// Groups therefore have at most this many coefficients, and a block's last ones are passed singly.
constexpr unsigned max_group_coefficients = 6;
/// More than an 8-bit image needs. A larger value takes the slow step.
constexpr unsigned max_value_bits = SkipTables::max_step_bits - SkipTables::max_index_bits;

constexpr std::array<SkipStep, 2> no_steps{};

SkipStep step_of(const HuffmanCode& code) {
  return {static_cast<std::uint8_t>(code.length + code.value_bits),
          code.ends_block ? std::uint8_t{SkipStep::ends_block} : code.coefficients};
}

SkipStep entry_of(const HuffmanCode& code) {
  return code.value_bits <= max_value_bits ? step_of(code) : SkipStep{};
}

/// Both fields are added as one number, so that the loop vectorises.
SHARD_KERNEL void prefix_groups(SkipStep first, const SkipStep* rests, std::size_t count,
                                SkipStep* out) {
  const auto alone = std::bit_cast<std::uint16_t>(first);
  constexpr auto count_mask = std::bit_cast<std::uint16_t>(SkipStep{0, SkipStep::ends_block - 1});
  constexpr auto most = std::bit_cast<std::uint16_t>(SkipStep{0, max_group_coefficients});
  for (std::size_t i = 0; i < count; ++i) {
    const auto both = static_cast<std::uint16_t>(alone + load<std::uint16_t>(&rests[i].bits));
    const std::uint16_t group = (both & count_mask) <= most ? both : alone;
    std::memcpy(&out[i], &group, sizeof group);
  }
}

/// Larger tables take longer to build than they save on a small image.
unsigned group_bits_for(std::size_t data_bytes) {
  return std::clamp(static_cast<unsigned>(std::bit_width(data_bytes)), 12U,
                    SkipTables::max_index_bits + 4) -
         4;
}

}  // namespace

bool SkipTables::StepTable::build(HuffmanTable table, bool is_ac, unsigned group_bits) {
  if (!codes.build(table, is_ac)) return false;
  SkipStep* out = singles.data();
  for (const HuffmanCode& code : codes.all()) {
    if (code.length > single_bits) break;
    out = std::fill_n(out, 1U << (single_bits - code.length), entry_of(code));
  }
  std::fill(out, singles.data() + singles.size(), SkipStep{});
  for (unsigned width = 1; is_ac && width <= group_bits; ++width) build_groups(width);
  return true;
}

/// A group is its first symbol plus the group of the remaining bits, which is already built.
void SkipTables::StepTable::build_groups(unsigned width) {
  SkipStep* out = &groups[std::size_t{1} << width];
  SkipStep* const end = out + (std::size_t{1} << width);
  for (const HuffmanCode& code : codes.all()) {
    if (code.length > width) break;
    const SkipStep first = entry_of(code);
    const std::size_t entries = std::size_t{1} << (width - code.length);
    if (first.bits == 0 || first.bits >= width || code.ends_block) {
      out = std::fill_n(out, entries, first);
      continue;
    }
    const std::size_t rests = std::size_t{1} << (width - first.bits);
    prefix_groups(first, &groups[rests], rests, out);
    for (std::size_t done = rests; done < entries; done *= 2) std::copy_n(out, done, out + done);
    out += entries;
  }
  std::fill(out, end, SkipStep{});
}

bool SkipTables::build(const Structure& structure) {
  const unsigned group_bits = group_bits_for(structure.scans[0].data.size());
  if (!tables_.build(structure, group_bits)) return false;
  blocks_ = tables_.entries();
  const auto is_like_first = [&](const auto& block) {
    return block.dc == blocks_[0].dc && block.ac == blocks_[0].ac;
  };
  if (std::ranges::all_of(blocks_, is_like_first)) blocks_ = blocks_.first(1);

  for (std::size_t block = 0; block < period(); ++block) build_states(block, group_bits);
  return true;
}

void SkipTables::build_states(std::size_t block, unsigned group_bits) {
  const std::uint32_t start = start_of(block);
  const auto set = [&](unsigned begin, unsigned end, const SkipStep* steps, unsigned index_bits) {
    std::fill_n(&states_.steps[start + begin], end - begin, steps);
    std::fill_n(&states_.shift[start + begin], end - begin, 64 - index_bits);
  };
  const StepTable& ac = *blocks_[block].ac;
  constexpr unsigned first_single = block_coefficients - max_group_coefficients;
  set(0, 1, blocks_[block].dc->singles.data(), single_bits);
  set(1, first_single, &ac.groups[std::size_t{1} << group_bits], group_bits);
  set(first_single, block_coefficients, ac.singles.data(), single_bits);
  set(block_coefficients, SkipStep::ends_block, no_steps.data(), 1);  // too many coefficients
  std::iota(&states_.origin[start], &states_.origin[start + SkipStep::ends_block], start);
  std::fill_n(&states_.new_blocks[start], SkipStep::ends_block, 0);

  const auto set_ended = [&](unsigned begin, unsigned end) {
    set(begin, end, blocks_[(block + 1) % period()].dc->singles.data(), single_bits);
    std::fill_n(&states_.origin[start + begin], end - begin, start_of(block + 1));
    std::fill_n(&states_.new_blocks[start + begin], end - begin, 1);
  };
  set_ended(block_coefficients, block_coefficients + 1);
  set_ended(SkipStep::ends_block, SkipStates::per_block);
}

SkipStep SkipTables::slow_step(std::size_t state, std::uint64_t window, bool& is_invalid) const {
  const auto& block = blocks_[state / SkipStates::per_block];
  const std::size_t passed = state % SkipStates::per_block;
  if (passed < block_coefficients) {
    if (const HuffmanCode* code = (passed == 0 ? block.dc : block.ac)->codes.find(window))
      return step_of(*code);
  }
  is_invalid = true;
  return {min_block_bits, static_cast<std::uint8_t>(SkipStep::ends_block - passed)};
}

}  // namespace shard::jpeg
