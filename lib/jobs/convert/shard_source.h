// make_shard_source(): shards as the SampleSource of convert and repair.
#pragma once

#include <shard/convert.h>

#include "pipeline/sample_source.h"
#include "reader/locate/locate.h"

namespace shard {

/// `resolved` is `options.pack` with its defaults filled in. With `salvages`, damaged samples are
/// listed as skipped. The arguments must outlive the source. Throws Error.
std::unique_ptr<SampleSource> make_shard_source(const PlanContext& context,
                                                const ConvertOptions& options,
                                                const PackOptions& resolved, const ShardSet& set,
                                                bool salvages);

}  // namespace shard
