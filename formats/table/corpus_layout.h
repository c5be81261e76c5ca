// The layout of a corpus: a delimited table whose rows are samples, and need not name files.
#pragma once

#include "formats/table/layout.h"

namespace shard::csv {

/// Unlike sniff_layout(), this takes nothing from what looks like a path, and never splits at
/// spaces unless the hints say so. Throws FormatError.
TableLayout sniff_corpus_layout(std::string_view start, bool is_all, const Hints& hints);

/// Whether each line of a multi-line record has `columns` cells between tabs or bars. Then a quote
/// that was meant as text has joined several rows.
bool has_joined_rows(std::string_view lines, Dialect dialect, std::size_t columns);

}  // namespace shard::csv
