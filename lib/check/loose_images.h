#pragma once

#include <shard/check.h>

#include "core/finding_log.h"
#include "core/job.h"
#include "io/file.h"

namespace shard {

/// Validates every image among some folders and files. The result lacks its findings and its time.
/// Throws Error if there is no image.
CheckResult check_loose_images(Job& job, const CheckOptions& options,
                               const std::vector<Path>& paths, FindingLog& findings);

}  // namespace shard
