// adopt(), add() and remove_samples(): jobs that change a dataset in place.
// Each throws Error. A crash leaves the old dataset, the new one, or an unfinished one that check()
// reports and that repeating the call completes.
#pragma once

#include <shard/pack.h>

namespace shard {

struct AdoptOptions {
  std::vector<std::string> inputs;  ///< Tars in one folder, as for check().
  bool overwrite = false;  ///< Discard any earlier index, and take the tars as they are now.
};

/// Gives tars from other tools a manifest, indexes and checksums, all in a hidden folder.
PackResult adopt(const AdoptOptions& options, const Runtime& runtime = {});

/// Appends the sources to the dataset in `output`, as new shards. The result describes the whole
/// dataset. Stored options replace any left at their defaults, and always set images and format.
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
  DatasetInfo dataset;  ///< After the removal; unchanged after a dry run.
  std::vector<RemovedSample> removed;
  std::vector<std::string> not_found;
  std::uint64_t removed_mentions = 0;  ///< Lines erased from the list of skipped files.
  std::vector<std::string> rewritten_shards;
  std::vector<std::string> deleted_shards;
  bool is_uneven = false;  ///< Some shards of one split differ by more than a sample.
  Findings findings;
  double seconds = 0;
};

/// Throws an Error of the kind `data` if no line matches anything, unless `rebalance` is set.
RemoveResult remove_samples(const RemoveOptions& options, const Runtime& runtime = {});

}  // namespace shard
