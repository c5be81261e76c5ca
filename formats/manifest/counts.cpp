// Encodes the count files of open_clip, timm, wids and MDS, and reads img2dataset's and TFDS's.
#include "formats/manifest/counts.h"

#include <fmt/format.h>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/mds/mds.h"

namespace shard {
namespace {

using json::JsonTree;

JsonTree open_clip_sizes(const Manifest& manifest) {
  JsonTree sizes = JsonTree::object();
  for (const ShardEntry& shard : manifest.shards) sizes[shard.name] = shard.samples;
  return sizes;
}

JsonTree timm_info(const Manifest& manifest) {
  JsonTree splits = JsonTree::object();
  for (const ShardEntry& shard : manifest.shards) {
    JsonTree& split = splits[shard.split];
    split["name"] = shard.split;
    split["num_samples"] = split.value("num_samples", std::uint64_t{0}) + shard.samples;
    split["filenames"].push_back(shard.name);
    split["shard_lengths"].push_back(shard.samples);
  }
  return {{"splits", splits}};
}

/// wids knows no splits, so it gets the training split, or failing that the first.
JsonTree wids_index(const Manifest& manifest) {
  const auto train = std::ranges::find(manifest.shards, "train", &ShardEntry::split);
  const std::string& split = (train != manifest.shards.end() ? *train : manifest.shards[0]).split;
  JsonTree shards = JsonTree::array();
  for (const ShardEntry& shard : manifest.shards) {
    if (shard.split != split) continue;
    shards.push_back({{"url", shard.name}, {"nsamples", shard.samples}, {"filesize", shard.bytes}});
  }
  return {{"__kind__", "wids-shard-index-v1"},
          {"wids_version", 1},
          {"name", split},
          {"shardlist", shards}};
}

/// One index.json for each folder of shards.
std::map<std::string, std::string> mds_indexes(const Manifest& manifest) {
  std::map<std::string, std::vector<ShardEntry>> by_folder;
  for (const ShardEntry& shard : manifest.shards) {
    by_folder[std::string(folders_of(shard.name))].push_back(shard);
  }
  const auto columns = mds::columns_for(row::columns_for(
      manifest.fields, manifest.texts("raw"), manifest.texts(row::shared_columns_option)));
  std::map<std::string, std::string> files;
  for (const auto& [folder, shards] : by_folder) {
    files[folder + std::string(mds::index_file_name)] = mds::encode_index(shards, columns);
  }
  return files;
}

}  // namespace

std::vector<std::string> count_files_of(ShardType type) {
  const CountFiles kind = type.traits().count_files;
  if (kind == CountFiles::none) return {};
  if (kind == CountFiles::shard_list) return {std::string(mds::index_file_name)};
  // wids cannot read a compressed shard.
  return {count_file_names.begin(), count_file_names.begin() + (type.is_uncompressed() ? 3 : 2)};
}

std::map<std::string, std::string> encode_count_files(const Manifest& manifest) {
  if (manifest.is_adopted) return {};
  if (manifest.type().traits().count_files == CountFiles::shard_list) return mds_indexes(manifest);
  constexpr std::array encoders{open_clip_sizes, timm_info, wids_index};
  std::map<std::string, std::string> files;
  for (const std::string& name : count_files_of(manifest.type())) {
    std::string content = encoders.at(files.size())(manifest).dump(1) + '\n';
    files[name] = std::move(content);
  }
  return files;
}

bool is_same_json(std::string_view text, std::string_view expected) {
  if (text == expected) return true;
  const JsonTree found = json::parse_tree(text);
  return !found.is_discarded() && found == json::parse_tree(expected);
}

std::optional<std::uint64_t> parse_download_count(std::string_view text) {
  const JsonTree stats = json::parse_tree(text);
  const auto count = stats.find("successes");
  if (count == stats.end() || !count->is_number_unsigned()) return std::nullopt;
  return count->get<std::uint64_t>();
}

std::string_view unsupported_format_in_index(std::string_view text) {
  const JsonTree index = json::parse_tree(text);
  const auto first_has = [&](const char* list, const char* key) {
    const JsonTree& entries = json::member(index, list);
    return entries.is_array() && !entries.empty() && entries.front().contains(key);
  };
  if (first_has("chunks", "chunk_bytes")) return "litdata";
  return first_has("shards", "raw_meta") ? "MosaicML's JSON or CSV format" : "";
}

std::string TfdsSplit::shard_name(std::size_t number) const {
  if (!is_numbered) return prefix + suffix;
  return fmt::format("{}{:05}-of-{:05}{}", prefix, number, shard_lengths.size(), suffix);
}

std::vector<TfdsSplit> parse_tfds_info(std::string_view text) {
  const JsonTree info = json::parse_tree(text);
  std::vector<TfdsSplit> splits;
  for (const JsonTree& entry : json::member(info, "splits")) {
    TfdsSplit& split = splits.emplace_back(TfdsSplit{json::text_of(json::member(entry, "name"))});
    split.prefix =
        fmt::format("{}-{}.tfrecord-", json::text_of(json::member(info, "name")), split.name);
    if (split.prefix.find('/') != std::string::npos) return {};
    for (const JsonTree& length : json::member(entry, "shardLengths")) {
      const std::optional<std::uint64_t> samples = parse_unsigned(json::text_of(length));
      if (!samples) return {};
      split.shard_lengths.push_back(*samples);
    }
  }
  std::erase_if(splits, [](const TfdsSplit& split) { return split.shard_lengths.empty(); });
  return splits;
}

}  // namespace shard
