// Moving a staged dataset into place. It takes two steps, so that a crash at any point leaves the
// old dataset, the new one, or no manifest and a journal that the next writer rolls forward.
#pragma once

#include <set>

#include "writer/staging/staging_dir.h"

namespace shard {

/// A staged shard, and the name that the manifest gives it.
struct StagedRename {
  std::string staged;
  bool is_rebalanced = false;
  std::string name;
};

/// Replaces the `retired` files of the dataset's folder with the staged ones. The manifest's other
/// shards are there already. The list of skipped files must be staged.
void publish(const StagingDir& work, const Manifest& manifest,
             const std::vector<StagedRename>& renames, const std::set<std::string>& retired);

/// Whether the staged dataset is bound to replace the one in the folder.
bool is_committed(const StagingDir& work);

/// Does what an interrupted publish() had still to do, if anything.
void complete_publication(const StagingDir& work);

}  // namespace shard
