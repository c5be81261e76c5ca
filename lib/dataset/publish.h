// Moving a staged dataset into place. It takes two steps, so that a crash at any point leaves the
// old dataset, the new one, or no manifest and a journal that the next writer rolls forward.
#pragma once

#include <set>

#include "dataset/layout.h"

namespace shard {

/// Stages the manifest, the count files and the names of the top-level files that are to go. From
/// its return on, the dataset in the work folder is bound to replace the one in `folder`.
void commit_dataset(const Path& folder, const Manifest& manifest,
                    const std::set<std::string>& retired);

bool is_committed(const Path& folder);

/// Completes a commit: manifest out, old shards out, new shards in, manifest in. Safe to repeat.
void roll_forward(const Path& folder);

/// Removes the work folder and what it holds.
void discard_work(const Path& folder);

}  // namespace shard
