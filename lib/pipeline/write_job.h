// What sets apart the jobs that write shards. The steps are the same for all.
#pragma once

#include "pipeline/plan/plan.h"

namespace shard {

struct WriteJob {
  /// Throws Error.
  std::function<std::unique_ptr<SampleSource>(const PlanContext&)> make_source;
  OptionMap recorded;  ///< The options that decide the content.
  bool edits = false;  ///< The output holds a dataset, which the plan changes.
};

/// Plans; and without `parts`, also writes and finishes. Throws Error.
PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, std::uint32_t parts = 0);

/// The same, in an output that is locked already. It is null for a dry run.
PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, OutputFolder* output, std::uint32_t parts = 0);

}  // namespace shard
