// Publishing: moves a staged dataset into place. A crash at any point leaves the old dataset, the
// new one, or no manifest and a journal that the next writer rolls forward.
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
void publish(const StagingDir& staging, const Manifest& manifest,
             const std::vector<StagedRename>& renames, const std::set<std::string>& retired);

/// Whether the staged dataset has a journal, and so will replace the one in the folder.
bool is_committed(const StagingDir& staging);

/// Finishes an interrupted publish(), if there is one.
void complete_publication(const StagingDir& staging);

}  // namespace shard
