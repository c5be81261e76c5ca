// TableLayout: a delimited table's dialect, header and first row, inferred from its start.
#pragma once

#include "formats/table/csv.h"

namespace shard::csv {

/// Lower case and trimmed, with `_` for spaces and dashes: the form in which names are compared.
std::string column_key(std::string_view name);

/// How likely a column of this name is to hold paths; 0 is the likeliest. Nothing for most names.
std::optional<std::size_t> path_name_rank(std::string_view name);
/// Whether a column of this name nearly always holds paths, unlike `id` or `name`.
bool is_path_name(std::string_view name);

struct TableLayout {
  Dialect dialect;
  std::vector<std::string> names;  ///< Generated, as `column2`, where the table has none.
  bool has_header = false;
  ParsedExtent lead;            ///< Titles and the header.
  std::size_t title_lines = 0;  ///< Counted only in a corpus.
  bool has_mixed_quotes = false;
  bool has_known_name = false;  ///< The header has a usual name, or one that the options give.
};

/// What the options say about a table.
struct Hints {
  std::vector<std::string> names;  ///< Columns that must be in the header, if there is one.
  std::optional<char> separator;
  bool quotes = true;
  /// The options need more columns than a path and a label, or put the path in the second column.
  bool needs_columns = false;
  bool path_is_first = false;  ///< The options make the first column the path.
  /// Recognises words such as `train`. Where every line has one, it is no part of a label.
  bool (*is_split_word)(std::string_view) = [](std::string_view) { return false; };
  /// Each row is a sample, and no column needs to name a file.
  bool is_corpus = false;

  [[nodiscard]] bool mentions(std::string_view column) const;
};

/// Throws FormatError.
TableLayout sniff_layout(std::string_view start, bool is_all, const Hints& hints);

}  // namespace shard::csv
