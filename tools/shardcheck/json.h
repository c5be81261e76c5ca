// A check's result as JSON, for shardcheck --json.
#pragma once

#include <shard/check.h>

namespace shard::cli {

void print_as_json(const CheckResult& result, const CheckOptions& options,
                   const std::optional<Error>& report_failure);

}  // namespace shard::cli
