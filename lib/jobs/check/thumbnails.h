// add_thumbnails(): makes the thumbnails that the result of an audit shows.
#pragma once

#include "jobs/audit/auditor.h"
#include "reader/locate/locate.h"

namespace shard {

/// Reads the images a second time. `other` is the data that `own` was compared against.
void add_thumbnails(Job& job, const ShardSet& own, const ShardSet& other, audit::Auditor& auditor,
                    CheckResult& result);

}  // namespace shard
