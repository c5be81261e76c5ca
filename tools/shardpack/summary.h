// Describes a dataset, as text and as JSON, for all of shardpack's subcommands.
#pragma once

#include <shard/pack.h>

#include "common/output.h"

namespace shard::cli {

/// The keys that every shardpack command's JSON has.
Json count_keys(const DatasetInfo& dataset);
/// count_keys(), and the format, fields, classes and shards.
Json dataset_keys(const DatasetInfo& dataset);

/// `20,000 samples in 16 shards (2.20 GB)`
std::string headline(const DatasetInfo& dataset);
/// A line each for the splits, fields, classes and skipped samples.
/// With `has_uncounted_losses`, does not claim that nothing was skipped.
void print_contents(const DatasetInfo& dataset, bool has_uncounted_losses = false);
/// The Python that loads the dataset's main split.
void print_loader(const std::string& folder, const DatasetInfo& dataset);

/// How files paired, what was skipped first, and what the layout suggests.
Json advice_keys(const PackResult& result);
void print_advice(const PackResult& result);

}  // namespace shard::cli
