#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

/// `error` is empty unless something failed after the run.
void print_as_json(const ReplayResult& result, const Occasion& occasion,
                   const std::optional<Error>& error);

}  // namespace shard::cli
