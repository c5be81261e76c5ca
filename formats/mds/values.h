#pragma once

#include "formats/mds/layout.h"

namespace shard::mds {

/// Adds a value in any of MDS's encodings to the row, as one file or, for a list, several. Arrays
/// become NumPy's files and raw pictures PNGs; a pickle stays as it is. Throws FormatError.
void add_value(row::Row& row, const MdsColumn& column, std::string_view value);

}  // namespace shard::mds
