// Shards as the supply of the pack pipeline.
#pragma once

#include <shard/convert.h>

#include "pipeline/plan/plan.h"
#include "reader/locate/locate.h"

namespace shard {

/// The shards that were named, with what is wrong with them as a set.
struct InputShards {
  InputShards(const Job& job, const PackOptions& options)
      : set(locate_shards(job, {options.sources.begin(), options.sources.end()}, {}, findings,
                          options.scratch.empty() ? temporary_folder() : options.scratch)) {}

  FindingLog findings;
  ShardSet set;
};

/// With `salvages`, damaged samples are listed as skipped. `options` and `inputs` must outlive it.
std::unique_ptr<SampleSource> make_conversion(const PlanContext& context,
                                              const ConvertOptions& options,
                                              const InputShards& inputs, bool salvages);

}  // namespace shard
