// pack(): turns loose files, archives and tables into a dataset, on one node or on many.
#pragma once

#include <shard/dataset.h>
#include <shard/finding.h>
#include <shard/format.h>
#include <shard/images.h>
#include <shard/media.h>
#include <shard/part.h>
#include <shard/runtime.h>
#include <shard/sources.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shard {

/// `automatic` is `keep` when converting, and `shuffle` when packing.
enum class Order : std::uint8_t { shuffle, name, keep, automatic };

struct TargetOptions {
  Format format = Format::webdataset;
  Compression compression = Compression::none;
  std::optional<int> level;      ///< By default 3 for zstd, and 6 for gzip.
  std::vector<std::string> raw;  ///< Fields to be stored as bytes, and not as numbers or text.
};

struct PackOptions {
  std::vector<std::filesystem::path> sources;  ///< Folders, archives or files. Never modified.
  std::filesystem::path output;
  std::filesystem::path scratch;  ///< For temporary files. By default inside `output`.

  Selection selection;
  TableOptions tables;
  ArchiveOptions archives;
  std::vector<std::string> compound_fields;  ///< Such as `seg.png`.
  /// Sources, each with a name for the field of its files.
  std::vector<std::pair<std::filesystem::path, std::string>> tree_fields;

  bool labels_from_dirs = false;  ///< The first folder, below the split's if any, is the class.
  bool splits_from_dirs = false;  ///< The first folder is the split, instead of `split`.
  std::string split;     ///< By default `train`, or the one that the input or the dataset has.
  double val_share = 0;  ///< Of the training samples, to be held out as the split `val`.
  std::filesystem::path classes_file;  ///< The classes in the order of their numbers.
  SameStem same_stem = SameStem::refuse;
  ImageOptions images;

  Order order = Order::automatic;
  std::uint64_t seed = 0;

  /// Set at most one. By default shards hold up to about 256 MiB, and number a multiple of 8.
  std::optional<std::uint64_t> shards;
  std::optional<std::uint64_t> shard_bytes;
  /// If either is set, the number of shards is a multiple of ranks x workers.
  std::optional<std::uint32_t> ranks;
  std::optional<std::uint32_t> workers;
  bool even = false;  ///< Drop the few samples that keep the training shards from being equal.

  SkipLimit max_skipped;
  bool overwrite = false;
  /// Continue any unfinished job in `output`. If that job had other sources or options, it is
  /// replaced with `overwrite`, and is an Error without.
  bool resume = false;
  bool dry_run = false;  ///< Plan only: read no sample, and leave `output` untouched.

  TargetOptions target;

  /// The column, of the tables or of the shards to convert, that gives each sample's split.
  std::string split_column;
  ClassOrder class_order = ClassOrder::bytes;
  MediaOptions media;
  SourceLayout layout;
};

/// Counts of the images that were written.
struct ImageCounts {
  std::uint64_t examined = 0;
  std::uint64_t rewritten = 0;
  std::uint64_t troublesome = 0;  ///< Intact, but common loaders reject or misread them.
  std::uint64_t unchecked = 0;    ///< In a format that cannot be decoded here.
};

/// The samples that have one set of fields.
struct Pairing {
  std::vector<std::string> fields;
  std::uint64_t samples = 0;
  std::string example_key;
  std::vector<std::string> example_files;
};

struct PackResult {
  DatasetInfo dataset;                 ///< As planned, if nothing was written.
  std::vector<Finding> first_skipped;  ///< A few, by path. The dataset lists them all.
  std::uint64_t litter = 0;            ///< Junk files and folders, such as `.DS_Store`.
  std::uint64_t excluded = 0;          ///< Files and folders that the options ruled out.
  std::vector<Pairing> pairings;       ///< After a dry run: the most common few.
  std::vector<Suggestion> suggestions;
  ImageCounts images;
  Findings findings;              ///< Warnings and notes.
  std::string io;                 ///< How the sources were read, in words.
  std::uint64_t kept_shards = 0;  ///< Shards that an earlier run had written.
  bool was_finished = false;      ///< An earlier run had left nothing to do.
  std::uint64_t added = 0;        ///< By add(): the samples that are new.
  std::uint32_t parts = 0;        ///< From plan_parts(); otherwise 0.
  double seconds = 0;
  std::map<std::string, double> seconds_by_step;  ///< By Progress::step.
};

/// Packs files into a dataset and publishes it durably. Throws Error, in which case the
/// output holds what it held before, or a dataset that check() reports as unfinished.
PackResult pack(const PackOptions& options, const Runtime& runtime = {});

// pack() in three steps, for many nodes that share the output's file system and see the sources
// under the same paths. The result is that of pack(), byte for byte. Each throws Error.

PackResult plan_parts(const PackOptions& options, std::uint32_t parts, const Runtime& runtime = {});

struct PartOptions {
  std::filesystem::path output;
  std::uint32_t index = 0;             ///< From 0.
  std::optional<std::uint32_t> count;  ///< If given, it must be the plan's.
};

/// Writes what is missing of one part, and describes that part. It may be called again, by two
/// processes at once, or after finish_parts().
PackResult run_part(const PartOptions& options, const Runtime& runtime = {});

/// Publishes the dataset, or names the parts that are missing. It may be called again.
PackResult finish_parts(const std::filesystem::path& output, const Runtime& runtime = {});

}  // namespace shard
