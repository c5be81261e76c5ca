// parse_label(): reads a sample's `cls` field as a number.
#pragma once

#include "loader/batch.h"
#include "loader/dataset_list.h"

namespace shard::loading {

/// Sets an intact sample's `label` to a position in the list's classes, or to -1 if the sample has
/// no `cls`. A bad label sets the sample's `error`.
void parse_label(SampleRef& ref, const DatasetList& datasets);

}  // namespace shard::loading
