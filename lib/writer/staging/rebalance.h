// Evens out staged plain tars by moving samples between their tails, at a cost that grows with the
// number of samples moved and not with the dataset.
#pragma once

#include <functional>
#include <span>

#include "base/threads/job.h"
#include "writer/staging/staged_shard.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// Sample counts that differ by at most one over the first `kept` shards, and are 0 for the rest.
/// They take the fewest moves to reach. With `equal`, the remainder is left over.
std::vector<std::uint64_t> balanced_counts(std::span<const std::uint64_t> counts, std::size_t kept,
                                           bool equal);

using OnDrop = std::function<void(const Index& index, std::size_t sample)>;

/// Brings each shard of one split to its count, on up to `lanes` threads. Samples that no shard has
/// room for go to `on_drop`. Every tail is durable in its new shard before any is cut, and the
/// first indexes are kept, so after a crash the same call does the rest. The work must be sealed.
/// Throws Error.
void level(Job& job, std::size_t lanes, const StagingDir& work, std::span<StagedShard> shards,
           std::span<const std::uint64_t> counts, const OnDrop& on_drop);

}  // namespace shard
