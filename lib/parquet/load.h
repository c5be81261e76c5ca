// Loads the optional Parquet component on first use.
#pragma once

#include "io/file.h"
#include "parquet/component.h"

namespace shard::parquet {

/// Throws an Error that names `needed_for`, and tells how to get the component.
const Component& component(const Path& needed_for);

}  // namespace shard::parquet
