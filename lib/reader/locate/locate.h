// locate_shards(): turns the paths that the user typed into shards and their manifest entries.
#pragma once

#include <shard/format.h>
#include <shard/part.h>

#include <map>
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
  std::map<std::string, std::string> hashes;  ///< Of the uncompressed bytes, by algorithm, in hex.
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
  FileOpener opener = open_file;
  std::string named_split;  ///< From its name or folders, if no manifest lists it.
  Path input_folder;        ///< The input in which it was found, if that is a folder.
  bool is_named = false;    ///< The user named this very file, and not a folder or a glob.
  /// A table of text, whose rows convert encodes as TFRecords. It cannot be scanned directly.
  bool is_table = false;
  Path dataset_folder;  ///< Of the manifest that lists it, if the shard is in another place.
  RecordHints record_hints;

  /// The only way in which readers reach the bytes. Each call opens the file anew, so that a set of
  /// a million shards holds no descriptors. Throws Error.
  [[nodiscard]] std::unique_ptr<ReadableFile> open() const { return opener(path); }
  /// As the user would type it.
  [[nodiscard]] Path name() const { return pipe_copy ? pipe_copy->path() : path; }
  [[nodiscard]] Location at(std::optional<std::uint64_t> offset = {},
                            std::string_view key = {}) const {
    // Offsets into decoded rows would mean nothing to the user.
    return {name(), name().filename(), std::string(key),
            has_decoded_rows() ? std::nullopt : offset};
  }
  [[nodiscard]] bool has_decoded_rows() const { return is_table || type.has_row_reader(); }
  /// The split in the manifest, or else the one that the shard's name suggests.
  [[nodiscard]] std::string split() const;
  /// As the manifest or another tool's file states it, or else 0.
  [[nodiscard]] std::uint64_t stated_samples() const {
    return recorded != nullptr ? recorded->samples : external_count ? external_count->samples : 0;
  }
  [[nodiscard]] Path index_folder() const {
    if (!dataset_folder.empty()) return hidden_folder(dataset_folder);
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

/// The shard that `entry` of `manifest` lists, for the dataset in `folder`. Throws Error.
inline ShardFile recorded_shard(const Path& folder, const std::shared_ptr<const Manifest>& manifest,
                                const ShardEntry& entry) {
  ShardFile shard{shard_folder(folder, *manifest) / entry.name, manifest, &entry};
  if (!manifest->shard_folder.empty()) shard.dataset_folder = folder;
  return shard;
}

struct ShardSet {
  InputKind kind = InputKind::shards;
  Path folder;                               ///< For a dataset.
  std::shared_ptr<const Manifest> manifest;  ///< For a dataset, unless it is lost or damaged.
  std::vector<ShardFile> shards;             ///< The shards that exist.
  std::vector<ShardFile> missing;
  std::vector<ShardFile> others;  ///< The shards of other parts (--part). Not examined.
  std::uint64_t identity = 0;     ///< A hash of all parts' names and recorded checksums.
  /// In place of shards, if the kind is `files`. For a check, also the inputs that have media
  /// beside their shards.
  std::vector<Path> loose;
  /// How splits were named and what was merged, which concerns only a job that stores the splits.
  Findings split_findings;
  std::uint64_t bytes = 0;
  std::uint64_t missing_samples = 0;  ///< Recorded for shards that do not exist.

  [[nodiscard]] bool all_recorded() const;
  /// Whether the shards are tables of text. Either all are, or none is.
  [[nodiscard]] bool is_corpus() const { return !shards.empty() && shards.front().is_table; }
};

/// Which tables of text are taken as shards, if there is nothing else.
enum class CorpusInputs : std::uint8_t { none, files, files_and_folders };

struct LocateOptions {
  /// The caller reads loose media beside shards too, reports a dataset's stray shards, and takes
  /// any gap in `-of-N` names as an error.
  bool for_check = false;
  /// A folder stands for all the shards in it, whatever its manifest lists.
  bool takes_unlisted = false;
  /// Where a pipe, or `-` for standard input, is copied.
  Path scratch_folder = temporary_folder();
  /// If set, the shards of other splits are left out before the rest is divided into parts.
  std::optional<std::string> split{};
  CorpusInputs corpus = CorpusInputs::none;
};

/// Missing shards, an unfinished dataset or a damaged manifest, and the files beside the shards
/// that are not read, go to `findings`. Nothing is said of inputs that are all loose files. Throws
/// Error if there is nothing to read.
ShardSet locate_shards(const Job& job, const std::vector<std::string>& inputs, Part part,
                       FindingLog& findings, const LocateOptions& options = {});

}  // namespace shard
