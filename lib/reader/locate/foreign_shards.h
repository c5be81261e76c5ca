// Finds and identifies foreign shards: those that no manifest of ours describes.
#pragma once

#include <span>

#include "reader/locate/locate.h"

namespace shard {

/// The shards that a folder's `index.json` lists, which may be missing. Throws Error.
std::vector<ShardFile> listed_mds_shards(const Path& folder);

/// What the `index.json` beside a shard says of it. Reads each index once.
class MdsIndexes {
 public:
  /// Nothing if no valid index lists the shard.
  std::optional<ExternalCount> entry_for(const Path& shard);

 private:
  std::map<Path, std::map<std::string, ExternalCount>> by_folder_;
};

/// The name of the format, if the folder's `index.json` lists shards that cannot be read.
std::string_view unsupported_format_in(const Path& folder);

/// The nearest folders above a shard, from the inside, where another tool may keep a record of it.
std::vector<Path> folders_above(const Path& shard);

/// Throws Error if a Parquet file belongs to a Delta Lake, Iceberg or Hudi table.
void refuse_versioned_tables(std::span<const ShardFile> shards);

/// Whether the file's first bytes are those of a shard. False if the file cannot be read.
bool begins_as_shard(const Path& path);

/// The files in `names` whose content shows that they are shards, and their format. Gives up unless
/// one of the first few is a shard, to avoid opening a million loose files.
std::pair<Format, std::vector<std::string>> shards_by_content(const Path& folder,
                                                              std::vector<std::string> names);

/// Gives shards the splits and lengths in the `dataset_info.json` of TFDS, or of Hugging Face's
/// download cache. If their folder was the input, appends the listed shards that are missing.
void apply_tfds_info(std::vector<ShardFile>& shards, FindingLog& findings);

/// Whether the file is no shard, and begins as JSON Lines do, compressed or not.
bool begins_as_json_lines(const ReadableFile& file);

/// Sets a shard's type from its content, and its external count from img2dataset's statistics or
/// RecordIO's index. Throws Error for what is valid but not supported.
void examine_foreign(ShardFile& shard, const ReadableFile& file);

}  // namespace shard
