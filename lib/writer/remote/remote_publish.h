// Publishing in a store: the two steps of publish(), for a StagingDir that has a RemoteStaging.
#pragma once

#include "writer/staging/publish.h"

namespace shard {

/// Stores the journal, after which the publication is committed.
void commit_to_store(const StagingDir& staging, const Manifest& manifest,
                     const std::vector<StagedRename>& renames,
                     const std::set<std::string>& retired);

/// Carries out the journal. Safe to repeat.
void roll_forward_in_store(const StagingDir& staging);

}  // namespace shard
