// Checks loose files: images and labels that are not packed into shards.
#pragma once

#include "jobs/audit/auditor.h"
#include "jobs/check/loose/loose_listing.h"

namespace shard {

/// Passes the samples to the auditor. The result has the counts, and the population if samples were
/// drawn. With --against, the class folders are added to `numberings`. Throws Error if there is no
/// sample, and neither shards nor an error finding to explain that.
CheckResult check_loose_files(Job& job, const LooseInput& input, audit::Auditor& auditor,
                              std::vector<ClassNumbering>& numberings, FindingLog& findings);

}  // namespace shard
