// The Loader's warnings: what gives valid batches, but probably not those that the user wants.
#pragma once

#include <vector>

#include "loader/epoch.h"

namespace shard::loading {

/// A stored order that the shuffle buffer cannot mix, and a mask that would be decoded as a photo.
/// May read two indexes and one sample. If that fails, the first epoch reports it.
std::vector<Finding> setup_warnings(Loader& loader);

/// The first sample whose label is missing or is not one of the classes, and the first whose image
/// has become nearly black.
std::vector<Finding> batch_warnings(const Loader& loader, const LoadedBatch& batch);

}  // namespace shard::loading
