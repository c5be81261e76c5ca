// The files of a dataset: their names, and loading the manifest and the indexes.
#pragma once

#include <shard/dataset.h>

#include <optional>

#include "base/threads/job.h"
#include "formats/index/index.h"
#include "formats/manifest/manifest.h"
#include "io/file.h"
#include "io/store/status_cache.h"

namespace shard {

inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view hidden_folder_name = ".shardpack";
inline constexpr std::string_view skipped_name = "skipped.jsonl";
inline constexpr std::uint64_t max_shards = 1'000'000;
/// For the manifest and the count files: ample for max_shards.
inline constexpr std::uint64_t max_manifest_bytes = std::uint64_t{1} << 30;
inline constexpr std::uint64_t max_index_bytes = std::uint64_t{16} << 30;

/// `train-000003.tar`
std::string shard_name(std::string_view split, std::uint64_t number, ShardType type = {});

/// A shard's indexes: in the hidden folder once published, and in the staging directory before.
std::string index_name(std::string_view shard);
std::string dali_name(std::string_view shard);
/// A shard's name while it is staged, which no reader's `*.tar` matches.
std::string staged_name(std::string_view shard);

inline Path hidden_folder(const Path& dataset) { return dataset / hidden_folder_name; }
inline Path staging_path(const Path& dataset) { return hidden_folder(dataset) / "work"; }

/// This file marks shards that another tool wrote, even if the manifest is lost.
inline Path adoption_mark(const Path& dataset) { return hidden_folder(dataset) / "adopted"; }
inline Path manifest_path(const Path& dataset, bool is_adopted) {
  return (is_adopted ? hidden_folder(dataset) : dataset) / manifest_name;
}

/// Where a dataset's shards are: in its folder, unless `index -o` made it. Throws Error if a remote
/// manifest names a local folder.
Path shard_folder(const Path& dataset, const Manifest& manifest);

/// Exports reach the shards through this folder. Every edit deletes it, so that a stale export
/// fails instead of losing samples.
inline Path exports_folder(const Path& dataset) { return hidden_folder(dataset) / "exports"; }

/// Returns nothing if `folder` has no manifest of ours. Throws Error: of the kind `data` for a
/// damaged manifest, and `usage` for one of a later version.
std::optional<Manifest> load_manifest(const Path& folder);

/// As load_manifest(), but a missing manifest is an Error too.
Manifest require_manifest(const Path& folder);

/// Returns nothing if `folder` has no index for the shard. Throws Error, of the kind `data` if the
/// index is damaged or is not the one that `shard` records.
std::optional<Index> load_index(const Path& folder, const ShardEntry& shard);

/// As load_index(), but returns nothing for an index that is damaged or stale.
std::optional<Index> load_index_if_valid(const Path& folder, const ShardEntry& shard);

/// Compares only the head of an index that exists. Throws as load_index() does.
void require_index_head(const Path& folder, const ShardEntry& shard);

/// Answers in advance, and at once, most questions about the files of what may be a dataset in a
/// store.
void list_dataset(const StatusCache& statuses, const Path& folder, std::size_t max_pages = 1);

DatasetInfo describe(const Manifest& manifest);

}  // namespace shard
