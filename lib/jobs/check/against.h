// The other data of --against.
#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// An empty set if there is none. Throws Error if it shares files with `own`.
ShardSet locate_other(const Job& job, const audit::AuditConfig& config, const ShardSet& own,
                      FindingLog& findings);

/// Of its faults, only those are reported that may hide a copy.
void read_other(Job& job, const ShardSet& other, audit::Auditor& auditor, FindingLog& findings);

}  // namespace shard
