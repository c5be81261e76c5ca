// Step two of the pipeline: reads, checksums and stages each planned shard, independently.
#pragma once

#include "pipeline/plan/plan.h"

namespace shard {

struct WriteStats {
  std::uint64_t kept_shards = 0;  ///< Those that an earlier run had finished.
  std::string io;                 ///< How the sources were read.

  [[nodiscard]] PackResult added_to(PackResult result) const {
    result.kept_shards = kept_shards;
    result.io = io;
    return result;
  }
};

/// Writes the part's missing shards. Unreadable samples are skipped, so shards may come out uneven.
/// Throws Error.
WriteStats write_shards(const PipelineContext& context, const StagingDir& staging, const Plan& plan,
                        Part part);

/// Reads the sources of these shards, and returns the digest that writing them would record.
/// Throws Error.
std::uint64_t digest_sources(const PipelineContext& context, const Plan& plan,
                             std::span<const PlannedShard* const> shards);

/// Waits until a change to any planned file would give that file a new modification time.
void wait_for_mtime_tick(std::uint64_t latest_change);

}  // namespace shard
