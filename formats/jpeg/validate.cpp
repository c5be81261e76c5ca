#include "formats/jpeg/validate.h"

#include "formats/common/cpu_clones.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/skip_table.h"

namespace shard::jpeg {
namespace {

using SkipTables = McuTables<SkipTable>;

[[gnu::always_inline]] inline bool skip_block(BitReader& reader, const SkipTables::Entry& tables) {
  Stride stride = tables.dc->one(reader.window());
  if (stride.bits() == 0) return false;
  unsigned done = 1;
  do {
    reader.take(stride.bits());
    stride = tables.ac->many(reader.window());
    if (done + stride.coefficients() >= block_coefficients) [[unlikely]] {
      // A block that fills up has no end symbol, so the group may reach into the next block.
      if ((done + stride.coefficients()) % Stride::ends_block > block_coefficients) {
        stride = tables.ac->one(reader.window());
        if (stride.bits() == 0) return false;
      }
    }
    done += stride.coefficients();
  } while (done < block_coefficients);
  reader.take(stride.bits());
  return done % Stride::ends_block <= block_coefficients;
}

SHARD_VECTOR_CLONES bool holds_exactly(std::string_view data, std::uint64_t mcus,
                                       std::span<const SkipTables::Entry> blocks) {
  BitReader reader(data);
  for (; mcus > 0; --mcus) {
    for (const SkipTables::Entry& tables : blocks) {
      if (!skip_block(reader, tables) || reader.has_overrun()) return false;
    }
  }
  return reader.is_used_up();
}

}  // namespace

bool is_certainly_decodable(const Structure& structure) {
  SkipTables tables;
  return has_baseline_scan(structure) && tables.build(structure) &&
         for_each_interval(structure, [&](std::string_view data, std::uint64_t mcus) {
           return holds_exactly(data, mcus, tables.entries());
         });
}

}  // namespace shard::jpeg
