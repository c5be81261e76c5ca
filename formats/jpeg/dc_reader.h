// DcReader: decodes the DC coefficients of found MCUs, each of which depends on the one before.
#pragma once

#include "formats/jpeg/block_finder.h"
#include "formats/jpeg/symbol_table.h"

namespace shard::jpeg {

class DcReader {
 public:
  /// The prediction starts again after each `interval` MCUs, unless that is 0. It starts from the
  /// next of `points` if there are any, and otherwise from 0. All must outlive the reader.
  DcReader(const SymbolTables& tables, std::uint64_t interval, const SeekPoints* points = nullptr)
      : mcu_(tables.entries()), interval_(interval), points_(points) {}

  /// The coefficient of each block, until the next call. Moves each start to the block's first AC
  /// symbol. The MCUs must follow those of the last call, or begin an interval.
  std::span<const std::int16_t> read(const FoundMcus& found);

 private:
  std::span<const SymbolTables::BlockTables> mcu_;
  std::uint64_t interval_;
  const SeekPoints* points_;
  std::array<std::int16_t, 3> previous_{};
  std::vector<std::int16_t> dc_;
};

}  // namespace shard::jpeg
