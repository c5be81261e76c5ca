#pragma once

#include <shard/dataset.h>
#include <shard/finding.h>
#include <shard/images.h>
#include <shard/runtime.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shard {

enum class Order : std::uint8_t { shuffle, name };

/// What two images with one stem, such as `a.jpg` and `a.png`, are.
enum class SameStem : std::uint8_t { refuse, pair, separate };

/// More samples may not be skipped than the larger of these two allows.
struct SkipLimit {
  std::uint64_t samples = 100;
  double percent = 1;
};

struct PackOptions {
  std::vector<std::filesystem::path> sources;  ///< Folders or files. Never modified.
  std::filesystem::path output;

  bool labels_from_dirs = false;  ///< The first folder, below the split's if any, is the class.
  bool splits_from_dirs = false;  ///< The first folder is the split, in place of `split`.
  std::string split = "train";
  SameStem same_stem = SameStem::refuse;
  ImageOptions images;

  Order order = Order::shuffle;
  std::uint64_t seed = 0;

  /// At most one of these two. With neither, shards hold up to about 256 MiB and come in eights.
  std::optional<std::uint64_t> shards;
  std::optional<std::uint64_t> shard_bytes;
  /// With either of these, the number of shards is a multiple of their product.
  std::optional<std::uint32_t> ranks;
  std::optional<std::uint32_t> workers;
  bool even = false;  ///< Drop the few samples that keep the training shards from being equal.

  SkipLimit max_skipped;
  bool overwrite = false;
  bool dry_run = false;  ///< Plan only: read no payload, and leave `output` untouched.
};

/// Of the images that were written.
struct ImageCounts {
  std::uint64_t examined = 0;
  std::uint64_t rewritten = 0;
  std::uint64_t troublesome = 0;  ///< Whole, but common loaders reject or misread them.
  std::uint64_t unchecked = 0;    ///< In a format that cannot be decoded here.
};

struct PackResult {
  DatasetInfo dataset;                 ///< After a dry run: as planned.
  std::vector<Finding> first_skipped;  ///< A few, by path. The dataset lists them all.
  std::uint64_t litter = 0;  ///< Files and folders such as `.DS_Store`, which are no samples.
  ImageCounts images;
  Findings findings;  ///< Warnings and notes.
  std::string io;     ///< How the sources were read, in words.
  double seconds = 0;
};

/// Packs loose files into a dataset and publishes it durably. Throws Error, in which case the
/// output holds what it held before, or work that check() reports as unfinished.
PackResult pack(const PackOptions& options, const Runtime& runtime = {});

}  // namespace shard
