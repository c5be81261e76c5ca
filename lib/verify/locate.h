// From what the user typed to a list of shards, each with whatever is on record about it.
#pragma once

#include <shard/check.h>

#include <memory>

#include "core/finding_log.h"
#include "dataset/layout.h"

namespace shard {

struct ShardFile {
  Path path;
  /// Both null for a shard that no manifest lists. `recorded` points into `manifest`.
  std::shared_ptr<const Manifest> manifest;
  const ShardEntry* recorded = nullptr;
  std::uint64_t bytes = 0;  ///< When it was located.

  [[nodiscard]] Location at(std::optional<std::uint64_t> offset = {},
                            std::string_view key = {}) const {
    return {path, path.filename(), std::string(key), offset};
  }
  [[nodiscard]] Path index_folder() const { return hidden_folder(path.parent_path()); }
};

struct ShardSet {
  InputKind kind = InputKind::shards;
  Path folder;                               ///< For a dataset.
  std::shared_ptr<const Manifest> manifest;  ///< For a dataset, unless it is lost or damaged.
  std::vector<ShardFile> shards;             ///< Those that exist.
  std::vector<ShardFile> others;             ///< Those of other parts, which were not examined.
  std::uint64_t identity = 0;                ///< A hash of all parts' names and recorded checksums.
  std::vector<Path> loose;                   ///< In place of shards, if the kind is `files`.
  std::uint64_t bytes = 0;
  std::uint64_t missing_samples = 0;  ///< Recorded for shards that do not exist.

  [[nodiscard]] bool all_recorded() const;
};

/// Whether a file's name says that it is a tar, compressed or not.
bool is_shard_name(std::string_view name);

/// Missing shards, and an unfinished dataset or a damaged manifest, go to `findings`. Throws Error
/// if there is nothing to read.
ShardSet locate_shards(const std::vector<std::string>& inputs, Part part, FindingLog& findings);

}  // namespace shard
