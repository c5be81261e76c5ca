// Reads the DC differences of all blocks, and then adds them up.
#include "formats/jpeg/dc_reader.h"

namespace shard::jpeg {
namespace {

SHARD_KERNEL void read_dc_differences(const FoundMcus& found,
                                      std::span<const SymbolTables::BlockTables> mcu,
                                      std::int16_t* dc) {
  const char* const data = found.data.data();
  const std::span<std::uint32_t> starts = found.starts;
  for (std::size_t block = 0; block < mcu.size(); ++block) {
    const SymbolTable& table = *mcu[block].dc;
    for (std::size_t i = block; i < starts.size(); i += mcu.size()) {
      const std::uint64_t window = bits_at(data, starts[i]);
      const Symbol symbol = table.at(window);
      dc[i] = value_of(symbol, window);
      starts[i] += symbol.bits;
    }
  }
}

}  // namespace

std::span<const std::int16_t> DcReader::read(const FoundMcus& found) {
  dc_.resize(found.starts.size());
  dispatch<read_dc_differences>(found, mcu_, dc_.data());

  // Only luma has several blocks in an MCU.
  const std::size_t chroma_blocks = mcu_.back().component;
  const std::size_t luma_blocks = mcu_.size() - chroma_blocks;
  std::int16_t* dc = dc_.data();
  const auto add = [&](std::int16_t& sum) {
    sum = static_cast<std::int16_t>(sum + *dc);
    *dc++ = sum;
  };
  const std::uint64_t end = found.first + (found.starts.size() / mcu_.size());
  for (std::uint64_t mcu = found.first; mcu < end;) {
    if (interval_ > 0 && mcu % interval_ == 0)
      previous_ = points_ != nullptr ? (*points_)[mcu / interval_].dc : SeekPoint().dc;
    const std::uint64_t stop = interval_ > 0 ? std::min(round_up(mcu + 1, interval_), end) : end;
    auto [luma, blue, red] = previous_;
    for (; mcu < stop; ++mcu) {
      for (std::size_t i = 0; i < luma_blocks; ++i) add(luma);
      if (chroma_blocks == 0) continue;
      add(blue);
      add(red);
    }
    previous_ = {luma, blue, red};
  }
  return dc_;
}

}  // namespace shard::jpeg
