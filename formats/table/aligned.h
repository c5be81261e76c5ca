// Aligned columns: tables whose cells are set apart by runs of spaces, as in CelebA and CUB.
#pragma once

#include "formats/table/layout.h"

namespace shard::csv {

/// Nothing unless the lines clearly have more columns than a path, which may hold spaces, and its
/// label. Throws FormatError.
std::optional<TableLayout> sniff_aligned(std::string_view start, bool is_all, const Hints& hints);

}  // namespace shard::csv
