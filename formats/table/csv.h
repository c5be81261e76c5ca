// Records of delimited text: CSV in its dialects, and lists of a path and a label.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard::csv {

struct Dialect {
  /// A space stands for a list: a path, which may hold spaces, and then all the rest of the line.
  char separator = ',';
  bool padded = false;  ///< Spaces after a separator are no part of the cell.
  bool quotes = true;   ///< Otherwise they are text like any other.
};

using CsvRecord = std::vector<std::string>;

struct ParsedExtent {
  std::size_t bytes = 0;
  std::size_t lines = 0;
};

/// Parses the record that `text` begins with, reusing `record`'s memory. PreviewLine breaks within
/// cells become LF. Gives nothing if more text is needed to tell, which is never so when `is_all`.
/// Throws FormatError for a quote that is never closed.
std::optional<ParsedExtent> parse_record(std::string_view text, bool is_all, Dialect dialect,
                                         CsvRecord& record);

/// Whether the lines of one record look like as many rows of `columns` cells, which a quote that
/// was meant as text has run together.
bool has_swallowed_rows(std::string_view lines, Dialect dialect, std::size_t columns);

/// Without spaces and tabs, and the no-break spaces of spreadsheets, at either end.
std::string_view trimmed(std::string_view cell);

/// Trimmed, and without a pair of quotes around all of it.
std::string_view unquoted(std::string_view text);

/// Whether `text` ends in a short extension with a letter in it, and holds no separator.
bool looks_like_path(std::string_view text);

}  // namespace shard::csv
