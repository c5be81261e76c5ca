#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

void print_as_json(const ReplayResult& result, const Occasion& occasion);

}  // namespace shard::cli
