// What a certificate must name for its figures to mean something: the machine and the data.
#pragma once

#include "jobs/bench/device_config.h"

namespace shard {

/// What cannot be found out reads `unknown`.
Node describe_node(const ShardSet& set, const DeviceConfig& route);

/// Sixteen hex digits that do not depend on where the shards lie, or on the order of their names.
std::string fingerprint(const ShardSet& set);

}  // namespace shard
