// Jobs that change a dataset in place. Each throws Error, and after any crash there is the old
// dataset, the new one, or one that check() calls unfinished and the same call completes.
#pragma once

#include <shard/pack.h>

namespace shard {

struct AdoptOptions {
  std::vector<std::string> inputs;  ///< Tars in one folder, as for check().
  bool overwrite = false;  ///< Forget what is on record, and take the tars as they are now.
};

/// Gives other people's tars a manifest, indexes and checksums, all in a hidden folder.
PackResult adopt(const AdoptOptions& options, const Runtime& runtime = {});

/// Appends the sources to the dataset in `output`, as new shards. Its stored options apply where
/// these are at their defaults, and always for images and the format. The result describes the
/// whole dataset.
PackResult add(const PackOptions& options, const Runtime& runtime = {});

struct RemoveOptions {
  std::filesystem::path dataset;
  std::filesystem::path keys_file;  ///< A key or a source path on each line; `-` is standard input.
  bool rebalance = false;           ///< Also move samples, until the shards of a split are even.
  bool dry_run = false;
};

struct RemovedSample {
  std::string key;
  std::string shard;
};

struct RemoveResult {
  DatasetInfo dataset;  ///< As it is now, or after a dry run, was before.
  std::vector<RemovedSample> removed;
  std::vector<std::string> not_found;
  std::uint64_t removed_mentions = 0;  ///< Lines of the list of skipped files.
  std::vector<std::string> rewritten_shards;
  std::vector<std::string> deleted_shards;
  bool is_uneven = false;  ///< Some shards of one split differ by more than a sample.
  Findings findings;
  double seconds = 0;
};

/// It is an Error of the kind `data` if no line matches anything, unless it is to rebalance.
RemoveResult remove_samples(const RemoveOptions& options, const Runtime& runtime = {});

}  // namespace shard
