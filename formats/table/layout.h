// How a delimited table is laid out, judged from its start: its dialect, and where its rows begin.
#pragma once

#include "formats/table/csv.h"

namespace shard::csv {

/// Lower case and trimmed, with `_` for spaces and dashes: the form in which names are compared.
std::string plain_name(std::string_view name);

/// How surely a column of this name holds paths: 0 is the surest. Nothing for most names.
std::optional<std::size_t> path_name_rank(std::string_view name);
/// Whether that is its only usual meaning, unlike that of `id` or `name`.
bool is_path_name(std::string_view name);

struct TableLayout {
  Dialect dialect;
  std::vector<std::string> names;  ///< Made up, as `column2`, where the table has none.
  bool has_header = false;
  ParsedExtent lead;  ///< Titles and the header.
};

/// What the user has said of a table.
struct Hints {
  std::vector<std::string> names;  ///< Of columns, which must be in the header if there is one.
  std::optional<char> separator;
  bool quotes = true;
};

/// Throws FormatError.
TableLayout sniff_layout(std::string_view start, bool is_all, const Hints& hints);

}  // namespace shard::csv
