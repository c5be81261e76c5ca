// What a result says of where it was measured: the machine, the data and the page cache.
#pragma once

#include "jobs/bench/setup.h"

namespace shard {

/// Whatever cannot be found out is given as `unknown`.
Node describe_node(const ShardSet& set, const DeviceConfig& devices);

/// Sixteen hex digits that depend neither on the shards' folder nor on their order.
std::string fingerprint(const ShardSet& set);

/// The bytes that the kernel has fetched from block devices for this process, direct reads
/// included.
std::uint64_t storage_bytes_read();

/// Where `bytes` of shards came from, given that `storage_bytes` came from block devices meanwhile.
Cache classify_cache(const ShardSet& set, bool in_memory, std::uint64_t bytes,
                     std::uint64_t storage_bytes);

}  // namespace shard
