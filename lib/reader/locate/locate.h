// From what the user typed to a list of shards, each with whatever is on record about it.
#pragma once

#include <shard/format.h>
#include <shard/part.h>

#include <memory>

#include "base/finding_log.h"
#include "dataset/dataset_files.h"

namespace shard {

/// What another tool's file says of a shard.
struct ExternalCount {
  std::string file;
  std::uint64_t samples = 0;
  std::optional<std::uint64_t> bytes;
};

struct ShardFile {
  Path path;
  /// Both null for a shard that no manifest lists. `recorded` points into `manifest`.
  std::shared_ptr<const Manifest> manifest;
  const ShardEntry* recorded = nullptr;
  ShardType type = recorded != nullptr ? recorded->type : ShardType();
  std::uint64_t bytes = 0;  ///< When it was located.
  std::optional<ExternalCount> stated;
  std::string key_stem;  ///< For records that have no key. No other shard of the set has it.
  /// The copy of a pipe, which `path` then leads to.
  std::shared_ptr<const File> copy;

  /// As the user would type it.
  [[nodiscard]] Path name() const { return copy ? copy->path() : path; }
  [[nodiscard]] Location at(std::optional<std::uint64_t> offset = {},
                            std::string_view key = {}) const {
    // Parquet's plain bytes are nowhere to be looked at.
    return {name(), name().filename(), std::string(key),
            type.format == Format::parquet ? std::nullopt : offset};
  }
  /// The one on record, or else the one that its name suggests.
  [[nodiscard]] std::string split() const;
  [[nodiscard]] Path index_folder() const {
    const bool is_below = recorded != nullptr && recorded->name.find('/') != std::string::npos;
    return hidden_folder(is_below ? path.parent_path().parent_path() : path.parent_path());
  }
};

struct ShardSet {
  InputKind kind = InputKind::shards;
  Path folder;                               ///< For a dataset.
  std::shared_ptr<const Manifest> manifest;  ///< For a dataset, unless it is lost or damaged.
  std::vector<ShardFile> shards;             ///< Those that exist.
  std::vector<ShardFile> missing;
  std::vector<ShardFile> others;  ///< Those of other parts, which were not examined.
  std::uint64_t identity = 0;     ///< A hash of all parts' names and recorded checksums.
  std::vector<Path> loose;        ///< In place of shards, if the kind is `files`.
  std::uint64_t bytes = 0;
  std::uint64_t missing_samples = 0;  ///< Recorded for shards that do not exist.

  [[nodiscard]] bool all_recorded() const;
};

/// Whether a file's name says that it is a tar, compressed or not.
inline bool is_tar_name(std::string_view name) {
  return format_by_name(name) == Format::webdataset;
}

/// Missing shards, and an unfinished dataset or a damaged manifest, go to `findings`. Throws Error
/// if there is nothing to read. A pipe, or `-` for standard input, is copied to `scratch_folder`.
ShardSet locate_shards(const Job& job, const std::vector<std::string>& inputs, Part part,
                       FindingLog& findings, const Path& scratch_folder = temporary_folder());

}  // namespace shard
