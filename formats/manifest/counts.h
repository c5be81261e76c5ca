// Count files: the files from which other libraries learn a dataset's shards and sample counts.
#pragma once

#include <array>

#include "formats/manifest/manifest.h"

namespace shard {

/// For open_clip, timm, wids and MosaicML's streaming.
inline constexpr std::array<std::string_view, 4> count_file_names{"sizes.json", "_info.json",
                                                                  "shardindex.json", "index.json"};

/// The names of the count files that go with shards of this type.
std::vector<std::string> count_files_of(ShardType type);

/// The contents of a dataset's count files, by path. Adopted tars have none.
std::map<std::string, std::string> encode_count_files(const Manifest& manifest);

/// Whether two texts are the same JSON, whatever their formatting.
bool is_same_json(std::string_view text, std::string_view expected);

/// The number of samples that one of img2dataset's `_stats.json` states.
std::optional<std::uint64_t> parse_download_count(std::string_view text);

/// The format of the shards that an `index.json` lists, if that is litdata's or one of MosaicML's
/// text formats. Otherwise empty.
std::string_view unsupported_format_in_index(std::string_view text);

inline constexpr std::string_view tfds_info_name = "dataset_info.json";

/// What TensorFlow Datasets, or Hugging Face's download cache, records of a split.
struct TfdsSplit {
  std::string name;
  std::string prefix;  ///< Of its shards' names, such as `mnist-train.tfrecord-`.
  std::vector<std::uint64_t> shard_lengths;
  std::string suffix;
  bool is_numbered = true;  ///< If not, it has one shard, with nothing between prefix and suffix.

  [[nodiscard]] std::string shard_name(std::size_t number) const;
};

/// Empty if `text` is not TFDS's, as Hugging Face's file of that name is not.
std::vector<TfdsSplit> parse_tfds_info(std::string_view text);

}  // namespace shard
