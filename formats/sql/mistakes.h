// refuse_mistakes(): finds valid SQL that does not mean what it means in pandas or other databases.
#pragma once

#include <vector>

#include "formats/sql/tokens.h"

namespace shard::sql {

/// Throws FormatError, which says what to write instead.
void refuse_mistakes(const std::vector<SqlToken>& tokens);

}  // namespace shard::sql
