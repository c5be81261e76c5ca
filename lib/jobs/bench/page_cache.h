// Putting data into the page cache, and telling afterwards where it came from.
#pragma once

#include <shard/replay.h>

#include "base/threads/job.h"
#include "reader/locate/locate.h"

namespace shard {

/// What the kernel has fetched from block devices for this process, by direct reads too.
std::uint64_t storage_bytes_read();

/// Reads the shards once through the page cache. Throws Error.
void warm_cache(Job& job, const ShardSet& set);

/// Where `bytes` of shards came from, given that `storage_bytes` came from block devices meanwhile.
Cache judge_cache(const ShardSet& set, bool in_memory, std::uint64_t bytes,
                  std::uint64_t storage_bytes);

}  // namespace shard
