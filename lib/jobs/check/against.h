// The "other" data, which --against names: it is only searched for duplicates of checked samples.
#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// An empty set without --against. Throws Error if the other data shares files with `own`.
ShardSet locate_other(const Job& job, const audit::AuditConfig& config, const ShardSet& own,
                      FindingLog& findings);

/// Reports only the faults in `other` that may hide a duplicate.
void read_other(Job& job, const ShardSet& other, audit::Auditor& auditor, FindingLog& findings);

}  // namespace shard
