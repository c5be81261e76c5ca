// Validates the public LoaderOptions, and turns them into the loader's own settings.
#pragma once

#include <shard/loader.h>

#include "loader/loader_core.h"

namespace shard::loading {

inline constexpr std::uint64_t max_samples_at_once = 1 << 24;
inline constexpr std::uint64_t max_ranks = 1 << 20;

/// Opens the datasets. Throws Error, of the kind `usage` for bad options.
std::shared_ptr<LoaderCore> open_loader(const shard::LoaderOptions& options, FindingLog& findings);

}  // namespace shard::loading
