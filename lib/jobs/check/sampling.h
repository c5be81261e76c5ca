#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// Reads the samples that the seed draws, and no others, and hands the sound ones to the auditor.
/// The result counts the others as faulty. Throws Error for shards without an index.
CheckResult check_drawn_samples(Job& job, const ShardSet& set, audit::Auditor& auditor,
                                FindingLog& findings);

}  // namespace shard
