// Moving a staged dataset into place. It takes two steps, so that a crash at any point leaves the
// old dataset, the new one, or no manifest and a journal that the next writer rolls forward.
#pragma once

#include <set>
#include <span>

#include "dataset/staged_shard.h"
#include "dataset/work.h"

namespace shard {

/// Replaces the `retired` files at the top of the dataset's folder with the staged dataset.
/// `shards` go with the manifest's, one by one. The list of skipped files must be staged.
void publish(const Work& work, const Manifest& manifest, std::span<const StagedShard> shards,
             const std::set<std::string>& retired);

/// Whether the staged dataset is bound to replace the one in the folder.
bool is_committed(const Work& work);

/// Does what an interrupted publish() had still to do, if anything.
void complete_publication(const Work& work);

}  // namespace shard
