// The Loader's warnings: cases where batches are valid, but probably not what the user wants.
#pragma once

#include <vector>

#include "loader/epoch.h"

namespace shard::loading {

/// Warns of a stored order that the shuffle buffer cannot mix, of a mask decoded as a photo, and of
/// buckets that never fill a batch. May read two indexes and one sample of each dataset. If that
/// fails, the first epoch reports it.
std::vector<Finding> setup_warnings(const LoaderCore& loader);

/// Warns of the first sample whose label is missing or unknown, of the first whose image has
/// become nearly black, and of masks that are JPEGs.
std::vector<Finding> batch_warnings(const LoaderCore& loader, const LoadedBatch& batch);

}  // namespace shard::loading
