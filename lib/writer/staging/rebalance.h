// Rebalancing: evens out staged, uncompressed tars by moving samples between their ends. The cost
// grows with the number of samples moved, not with the dataset.
#pragma once

#include <functional>
#include <span>

#include "base/threads/job.h"
#include "writer/staging/staged_shard.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// Sample counts that differ by at most one over the first `kept` shards, and are 0 for the rest.
/// They need the fewest moves. With `equal`, the remainder is left over.
std::vector<std::uint64_t> balanced_counts(std::span<const std::uint64_t> counts, std::size_t kept,
                                           bool equal);

using OnDrop = std::function<void(const Index& index, std::size_t sample)>;

/// Brings each shard of one split to its count, on up to `workers` threads. Samples that no shard
/// has room for go to `on_drop`. Moved samples are durable before any shard is truncated, and the
/// original indexes are kept, so the same call resumes after a crash. The staging directory must be
/// sealed. Throws Error.
void rebalance_shards(Job& job, std::size_t workers, const StagingDir& staging,
                      std::span<StagedShard> shards, std::span<const std::uint64_t> counts,
                      const OnDrop& on_drop);

}  // namespace shard
