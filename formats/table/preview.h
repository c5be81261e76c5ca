// The first lines of a delimited table, from which its layout is inferred.
#pragma once

#include "formats/table/csv.h"

namespace shard::csv {

inline constexpr std::size_t max_title_records = 30;

struct PreviewLine {
  CsvRecord cells;  ///< Without trailing empty cells.
  ParsedExtent before;
  ParsedExtent after;
  std::size_t full_width = 0;  ///< With trailing empty cells.
};

/// Up to 200 records that are neither blank nor a rule. Stops before one that is cut or invalid.
std::vector<PreviewLine> preview_lines(std::string_view start, bool is_all, Dialect dialect);

/// Trims a header's cells, and names the empty ones as in `column2`. Throws FormatError.
std::vector<std::string> column_names(const CsvRecord& header);

}  // namespace shard::csv
