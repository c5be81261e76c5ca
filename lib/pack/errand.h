// What sets apart the jobs that write shards. The steps are the same for all.
#pragma once

#include "pack/plan.h"

namespace shard {

struct Errand {
  /// Throws Error.
  std::function<std::unique_ptr<Supply>(const PlanContext&)> make_supply;
  OptionMap recorded;  ///< The options that decide the content.
  bool edits = false;  ///< The output holds a dataset, which the plan changes.
};

/// Plans; and without `parts`, also writes and finishes. Throws Error.
PackResult run_errand(Job& job, const PackOptions& options, Sources sources, const Errand& errand,
                      std::uint32_t parts = 0);

/// The same, in an output that is locked already. It is null for a dry run.
PackResult run_errand(Job& job, const PackOptions& options, Sources sources, const Errand& errand,
                      Output* output, std::uint32_t parts = 0);

}  // namespace shard
