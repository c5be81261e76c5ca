// The findings for bytes that do not match their checksum on a GPU.
#pragma once

#include "jobs/bench/run/device_verifier.h"
#include "reader/locate/locate.h"

namespace shard {

/// The finding for bytes that were intact on the host but not on the GPU.
Finding device_mismatch(Location where);

/// Tells damage in the storage from damage in the transfer, for a sample whose headers were intact
/// on the host. It may read the member again. `index` is the verifier's. Throws Error.
Finding explain_mismatch(const ShardFile& shard, const Index* index, const CorruptRange& range,
                         Location sample);

}  // namespace shard
