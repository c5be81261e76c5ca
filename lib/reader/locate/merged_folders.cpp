// Finds the folders above shards that neither count them nor name their split.
#include "reader/locate/merged_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

bool names_split(const std::string& folder, const std::string& split) {
  const SplitKind kind = split_mentioned_in(folder);
  return ascii_lower(folder).starts_with("split=") ||
         (kind != SplitKind::none && kind == split_mentioned_in(split)) ||
         (split != default_split && as_split_name(series_of(folder, true)).ends_with(split));
}

/// `year` for the folder `year=2020` of a hive partition. Empty if it only counts or names a split.
std::string partition_column(const ShardFile& shard, const std::string& folder) {
  const std::size_t equals = folder.find('=');
  if (equals == std::string::npos || shard.recorded != nullptr ||
      format_by_name(shard.path.filename().native()) == Format::webdataset)
    return {};
  const std::string column = folder.substr(0, equals);
  return ascii_lower(column) == "split" || series_of(column, false).empty() ? "" : column;
}

/// However the shards were named, merging them loses the column.
void report_partitions(std::span<const ShardFile> shards, FindingLog& findings) {
  std::map<std::string, std::set<std::string>> by_column;
  bool is_parquet = true;
  for (const ShardFile& shard : shards) {
    is_parquet = is_parquet && format_by_name(shard.path.filename().native()) == Format::parquet;
    for (const Path& folder : shard.path.parent_path())
      by_column[partition_column(shard, folder)].insert(folder);
  }
  for (const auto& [column, folders] : by_column) {
    if (column.empty() || folders.size() < 2) continue;
    findings.add(
        Severity::warning, "merged_folders", {},
        fmt::format(
            "the column {} is lost, because its values are only in the folder names {}. Convert "
            "each folder separately, or first write the column into the rows{}",
            column, listed({folders.begin(), folders.end()}),
            is_parquet
                ? ", for example with pyarrow.parquet's `write_table(read_table(FOLDER), FILE)`"
                : ""));
  }
}

/// The folders between the input and a shard that may be a config or a version. If the user named
/// the shard, only folders such as `year=2020` count. Empty if there are none. `has_total` says
/// that its folder has a set named `-of-N`, which is complete, so a number on the folder counts no
/// writer.
std::string config_of(const ShardFile& shard, bool has_total) {
  const bool is_in_input = !shard.input_folder.empty();
  const Path parent = shard.path.parent_path();
  Path config;
  for (const Path& part : is_in_input ? parent.lexically_relative(shard.input_folder) : parent) {
    const std::string& name = part.native();
    const bool is_version = std::ranges::count(name, '.') > 0 && is_ascii_digit(name.back());
    const bool has_meaning =
        name.find('=') != std::string::npos ||
        (is_in_input && (has_total || is_version || !series_of(name, false).empty()));
    if (has_meaning && !names_split(name, shard.split()) && partition_column(shard, name).empty())
      config /= part;
  }
  return config.native();
}

/// LSUN has a database for each class, and OCR benchmarks one for each source.
void report_merged_databases(std::span<const ShardFile> shards, FindingLog& findings) {
  std::map<std::pair<Path, std::string>, std::vector<std::string>> names;  // by input and split
  for (const ShardFile& shard : shards) {
    const std::string name = shard.path.filename();
    if (!shard.input_folder.empty() &&
        (shard.type.format == Format::lmdb || format_by_name(name) == Format::lmdb))
      names[{shard.input_folder, shard.split()}].push_back(name);
  }
  for (const auto& [place, merged] : names) {
    if (merged.size() < 2) continue;
    findings.add(
        Severity::warning, "merged_folders", {.path = place.first},
        fmt::format(
            "the databases {} were merged into the split {}. Their names begin the keys, "
            "but did not become classes. If they are classes, run `shardpack unpack`, give "
            "each folder its class's name, and run `shardpack pack --labels dirs`. To merge "
            "them on purpose, pass each database as an input",
            listed(merged), place.second));
  }
}

}  // namespace

void report_merged_folders(std::span<const ShardFile> shards, std::span<const ListedSplit> lists,
                           FindingLog& findings) {
  report_partitions(shards, findings);
  report_merged_databases(shards, findings);
  std::map<Path, std::set<std::string>> by_input;
  std::set<Path> mixed;
  std::set<Path> with_totals;
  for (const ShardFile& shard : shards) {
    if (ShardName(shard.path.filename().native()).total)
      with_totals.insert(shard.path.parent_path());
  }
  std::map<std::pair<Path, std::string>, std::string> first_configs;  // by input and split
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const ShardFile& shard = shards[i];
    const std::string config = config_of(shard, with_totals.contains(shard.path.parent_path()));
    by_input[shard.input_folder].insert(config);
    // A list may give a folder of any name a split of its own.
    const std::string split = lists[i].split.empty() ? "" : shard.split();
    if (first_configs.try_emplace({shard.input_folder, split}, config).first->second != config)
      mixed.insert(shard.input_folder);
  }
  for (const Path& input : mixed) {
    std::set<std::string>& configs = by_input.at(input);
    const bool has_other_shards = configs.erase("") > 0;
    findings.add(
        Severity::warning, "merged_folders", {.path = input},
        fmt::format(
            "the shards in the {} {} were merged into one dataset{}. Folder names are not kept, "
            "and they may stand for different configs or versions. Pass only the folder that you "
            "want, or pass each folder as an input to merge them on purpose",
            configs.size() == 1 ? "folder" : "folders", listed({configs.begin(), configs.end()}),
            has_other_shards ? " with the other shards" : ""));
  }
}

}  // namespace shard
