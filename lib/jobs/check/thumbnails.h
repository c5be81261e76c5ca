#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// Reads once more the pictures that `result` is to show. `other` is what was compared against.
void add_thumbnails(Job& job, const ShardSet& own, const ShardSet& other, audit::Auditor& auditor,
                    CheckResult& result);

}  // namespace shard
