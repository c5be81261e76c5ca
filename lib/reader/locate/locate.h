// locate_shards(): turns the paths that the user typed into shards and their manifest entries.
#pragma once

#include <shard/format.h>
#include <shard/part.h>

#include <memory>

#include "base/finding_log.h"
#include "dataset/dataset_files.h"
#include "io/file.h"

namespace shard {

/// The size of a shard according to another tool's file, such as the `index.json` of MDS.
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
  std::uint64_t bytes = 0;  ///< The file's size when it was located.
  std::optional<ExternalCount> external_count;
  std::string key_stem;  ///< Prefixes the keys made for records that have none. Unique in the set.
  /// For a pipe, its temporary copy, to which `path` then leads.
  std::shared_ptr<const File> pipe_copy;
  FileOpener opener = open_local_file;

  /// The only way in which readers reach the bytes. Each call opens the file anew, so that a set of
  /// a million shards holds no descriptors. Throws Error.
  [[nodiscard]] std::unique_ptr<ReadableFile> open() const { return opener(path); }
  /// As the user would type it.
  [[nodiscard]] Path name() const { return pipe_copy ? pipe_copy->path() : path; }
  [[nodiscard]] Location at(std::optional<std::uint64_t> offset = {},
                            std::string_view key = {}) const {
    // Offsets into decoded Parquet rows would mean nothing to the user.
    return {name(), name().filename(), std::string(key), type.is_parquet() ? std::nullopt : offset};
  }
  /// The split in the manifest, or else the one that the shard's name suggests.
  [[nodiscard]] std::string split() const;
  [[nodiscard]] Path index_folder() const {
    const bool is_in_subfolder =
        recorded != nullptr && recorded->name.find('/') != std::string::npos;
    return hidden_folder(is_in_subfolder ? path.parent_path().parent_path() : path.parent_path());
  }
  [[nodiscard]] Path index_path() const { return index_folder() / index_name(recorded->name); }
  /// Nothing if the index is missing, damaged or stale, or if no manifest lists the shard.
  [[nodiscard]] std::optional<Index> valid_index() const {
    return recorded != nullptr ? load_index_if_valid(index_folder(), *recorded) : std::nullopt;
  }
};

struct ShardSet {
  InputKind kind = InputKind::shards;
  Path folder;                               ///< For a dataset.
  std::shared_ptr<const Manifest> manifest;  ///< For a dataset, unless it is lost or damaged.
  std::vector<ShardFile> shards;             ///< The shards that exist.
  std::vector<ShardFile> missing;
  std::vector<ShardFile> others;  ///< The shards of other parts (--part). Not examined.
  std::uint64_t identity = 0;     ///< A hash of all parts' names and recorded checksums.
  std::vector<Path> loose;        ///< In place of shards, if the kind is `files`.
  std::uint64_t bytes = 0;
  std::uint64_t missing_samples = 0;  ///< Recorded for shards that do not exist.

  [[nodiscard]] bool all_recorded() const;
};

/// Missing shards, and an unfinished dataset or a damaged manifest, go to `findings`. Throws Error
/// if there is nothing to read. A pipe, or `-` for standard input, is copied to `scratch_folder`.
ShardSet locate_shards(const Job& job, const std::vector<std::string>& inputs, Part part,
                       FindingLog& findings, const Path& scratch_folder = temporary_folder());

}  // namespace shard
