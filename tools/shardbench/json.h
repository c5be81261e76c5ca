// One node's result as JSON, for shardbench --json.
#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

/// `error` is empty unless something failed after the run.
void print_as_json(const ReplayResult& result, const Invocation& invocation,
                   const std::optional<Error>& error);

}  // namespace shard::cli
