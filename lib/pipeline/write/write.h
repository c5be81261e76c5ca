// Step two of packing: each planned shard is read, checksummed and staged, independently of the
// others. A sample that cannot be read is left out, so shards may come out uneven.
#pragma once

#include "pipeline/plan/plan.h"
#include "writer/staging/staging_dir.h"

namespace shard {

struct Written {
  std::uint64_t kept_shards = 0;  ///< Those that an earlier run had finished.
  std::string io;                 ///< How the sources were read.
};

/// Writes those of the part's shards that are not done yet. Throws Error.
Written write_shards(const PackContext& context, const StagingDir& work, const Plan& plan,
                     Part part);

/// Waits, if need be, until a change to any planned file would give that file a new time.
void wait_for_mtime_tick(const Plan& plan);

}  // namespace shard
