// check_drawn_samples(): checks a random subset of the samples, for `shardcheck --sample`.
#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// Reads only the samples that the seed selects, passes the intact ones to the auditor, and counts
/// the others as faulty. Throws Error for a shard without an index.
CheckResult check_drawn_samples(Job& job, const ShardSet& set, audit::Auditor& auditor,
                                FindingLog& findings);

}  // namespace shard
