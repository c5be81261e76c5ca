// Presents the result of `shardpack info --stats`, as tables and as JSON.
#pragma once

#include <shard/inspect.h>

#include "common/output.h"

namespace shard::cli {

/// A list with an object for each split.
Json statistics_json(const SummaryResult& result);
void print_statistics(const SummaryResult& result);

}  // namespace shard::cli
