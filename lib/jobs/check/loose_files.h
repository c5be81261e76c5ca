// Checks loose files: images and labels that are not packed into shards.
#pragma once

#include "jobs/audit/auditor.h"

namespace shard {

struct LooseInput {
  const std::vector<Path>& paths;  ///< Files and folders.
  Part part;
  bool is_quick = false;
  bool is_other = false;
};

/// Passes the samples to the auditor. The result has the counts, and the population if samples were
/// drawn. Throws Error if there is no sample.
CheckResult check_loose_files(Job& job, const LooseInput& input, audit::Auditor& auditor,
                              FindingLog& findings);

}  // namespace shard
