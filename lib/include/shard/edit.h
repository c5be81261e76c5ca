// adopt(), add(), attach() and remove_samples(): jobs that change a dataset in place.
// Each throws Error. A crash leaves the old dataset, the new one, or an unfinished one that check()
// reports and that repeating the call completes.
#pragma once

#include <shard/pack.h>

namespace shard {

struct AdoptOptions {
  std::vector<std::string> inputs;  ///< Tars in one folder, as for check().
  bool overwrite = false;  ///< Discard any earlier index, and take the tars as they are now.
  /// The folder that becomes the dataset. By default it is that of the tars, which must then be
  /// local and writable.
  std::filesystem::path output{};
};

/// Gives tars from other tools a manifest, indexes and checksums, all in a hidden folder.
PackResult adopt(const AdoptOptions& options, const Runtime& runtime = {});

/// Appends the sources to the dataset in `output`, as new shards. The result describes the whole
/// dataset. Stored options replace any left at their defaults, and always set images and format.
PackResult add(const PackOptions& options, const Runtime& runtime = {});

struct AttachOptions {
  std::filesystem::path dataset;
  /// Folders, archives or files, which are named after the keys or the source paths of samples.
  std::vector<std::filesystem::path> sources;
  std::filesystem::path scratch;
  /// `columns` must name the fields of `files`. Other columns are left out. No `coco_files`.
  TableOptions tables;

  // As in PackOptions.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  ArchiveOptions archives;
  std::vector<std::string> compound_fields;
  std::vector<std::pair<std::filesystem::path, std::string>> tree_fields;
  std::vector<std::pair<std::string, std::string>> suffixes;

  std::string split;  ///< If given, only its samples are matched.
  /// Lets a name match without its first folders, and in another letter case. That is safe only if
  /// names are unique even among samples that the dataset does not have.
  bool by_name = false;
  bool validate = true;  ///< A bad image, audio or video among the new files is then an Error.
  bool replace = false;  ///< Otherwise a sample that has a field already is an Error.
  bool resume = false;
  bool dry_run = false;
};

/// As for add(), `dataset` is the whole of it.
struct AttachResult : PackResult {
  std::vector<std::string> fields;  ///< That were attached.
  std::uint64_t matched_samples = 0;
  std::uint64_t replaced_members = 0;
  /// Both are listed with the dataset's skipped files, until the next attach().
  std::uint64_t unmatched_samples = 0;
  std::uint64_t unmatched_inputs = 0;  ///< Rows and files.
  std::uint64_t rewritten_shards = 0;
};

/// Gives samples new members. Their order, their splits and all other members stay. Throws an Error
/// of the kind `data` if nothing matches.
AttachResult attach(const AttachOptions& options, const Runtime& runtime = {});

struct RemoveOptions {
  std::filesystem::path dataset;
  std::filesystem::path keys_file;  ///< A key or a source path on each line; `-` is standard input.
  bool rebalance = false;           ///< Also move samples, until the shards of a split are even.
  bool dry_run = false;
  std::string where{};  ///< In place of `keys_file`: an SQL expression for the samples to remove.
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
