// Excel workbooks: writes the one sheet that has data as CSV, given the XML parts of an .xlsx file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "formats/common/bytes.h"

namespace shard::xlsx {

/// Reads a member of the zip. Returns fewer bytes only at its end.
using PartReader = std::function<std::string(std::uint64_t offset, std::size_t bytes)>;
/// Takes a path in lower case. Returns an empty function if the zip has no such member.
using PartFinder = std::function<PartReader(const std::string& path)>;
using CsvSink = std::function<void(std::string_view)>;

/// A workbook that is not damaged, but cannot be a table. The message says what to do instead.
class UnsupportedWorkbook : public FormatError {
 public:
  using FormatError::FormatError;
};

struct SheetChoice {
  std::string name;                 ///< Empty if no sheet has data.
  std::vector<std::string> hidden;  ///< The hidden sheets that have data too.
};

/// Each row of the sheet becomes one record, even if it is empty. A record ends at its last value.
/// Only the shared strings are held in memory. Throws FormatError or UnsupportedWorkbook.
SheetChoice write_as_csv(const PartFinder& find_part, const CsvSink& write);

}  // namespace shard::xlsx
