#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

/// The whole result as one HTML page.
std::string make_certificate(const ReplayResult& result, const Occasion& occasion);

}  // namespace shard::cli
