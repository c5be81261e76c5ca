// The side files of each trainer. Both functions throw Error.
#pragma once

#include <shard/export.h>

#include "jobs/export/export_folder.h"

namespace shard {

/// Returns the sample type, as for ExportResult.
std::string export_for_energon(Job& job, const Catalog& catalog, ExportFolder& folder,
                               FindingLog& findings);
void export_for_nemo(Job& job, const Catalog& catalog, ExportFolder& folder, FindingLog& findings);

/// Valid in JSON and in YAML.
std::string quoted_for_trainer(std::string_view text);

/// For each shard, how many shards of its split before it have samples.
std::vector<std::uint64_t> numbers_within_splits(const Manifest& manifest);

}  // namespace shard
