// The members of what plans and done records hold.
#pragma once

#include <shard/pack.h>

#include "base/record.h"
#include "source/samples/skip_log.h"

namespace shard {

SHARD_RECORD(Finding, severity, code, message, where, score);
SHARD_RECORD(FindingCount, severity, code, count);
SHARD_RECORD(Findings, listed, counts);
SHARD_RECORD(SkipSummary, samples, faults, litter, excluded, file_bytes);

}  // namespace shard
