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

/// The folders between the input and a shard. If the user named the shard, only those that hold a
/// column's value, as `year=2020` does.
std::string config_of(const ShardFile& shard) {
  const bool is_in_input = !shard.input_folder.empty();
  const Path parent = shard.path.parent_path();
  // A set named `-of-N` is complete, so a number on its folder counts no writer.
  const bool has_total = ShardName(shard.path.filename().native()).total.has_value();
  Path config;
  for (const Path& part : is_in_input ? parent.lexically_relative(shard.input_folder) : parent) {
    const std::string& name = part.native();
    const bool is_version = std::ranges::count(name, '.') > 0 && is_ascii_digit(name.back());
    const bool has_meaning =
        name.find('=') != std::string::npos ||
        (is_in_input && (has_total || is_version || !series_of(name, false).empty()));
    if (has_meaning && !names_split(name, shard.split())) config /= part;
  }
  return config.empty() ? "." : config.native();
}

}  // namespace

void report_merged_folders(std::span<const ShardFile> shards, FindingLog& findings) {
  std::map<Path, std::set<std::string>> by_input;
  for (const ShardFile& shard : shards) by_input[shard.input_folder].insert(config_of(shard));
  for (const auto& [input, configs] : by_input) {
    if (configs.size() < 2) continue;
    findings.add(Severity::warning, "merged_folders", {.path = input},
                 fmt::format("the shards in {} were merged, though these may be distinct configs "
                             "or versions, and their names are not kept; name the folder that you "
                             "want, or each of them to merge them",
                             listed({configs.begin(), configs.end()})));
  }
}

}  // namespace shard
