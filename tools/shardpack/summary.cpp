// Formats a DatasetInfo as text and as JSON.
#include "shardpack/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard::cli {

std::vector<SplitShards> splits_of(const DatasetInfo& dataset) {
  std::vector<SplitShards> splits;
  for (auto first = dataset.shards.begin(); first != dataset.shards.end();) {
    const auto end = std::find_if(first, dataset.shards.end(), [&](const ShardInfo& shard) {
      return shard.split != first->split;
    });
    splits.emplace_back(first, end);
    first = end;
  }
  return splits;
}

std::uint64_t samples_in(SplitShards split) {
  std::uint64_t samples = 0;
  for (const ShardInfo& shard : split) samples += shard.samples;
  return samples;
}

Json count_keys(const DatasetInfo& dataset) {
  return {{"samples", dataset.samples},
          {"shards", dataset.shards.size()},
          {"bytes", dataset.bytes},
          {"skipped", dataset.skipped},
          {"skipped_by_reason", dataset.skipped_by_reason}};
}

Json dataset_keys(const DatasetInfo& dataset) {
  Json keys = count_keys(dataset);
  keys["format"] = dataset.format;
  keys["compression"] = dataset.compression;
  keys["fields"] = dataset.fields;
  keys["classes"] = dataset.classes;
  if (!dataset.shard_folder.empty()) keys["shard_folder"] = dataset.shard_folder;
  keys["shard_list"] = list_of(dataset.shards, shard_json);
  return keys;
}

std::string headline(const DatasetInfo& dataset) {
  return fmt::format("{} in {} ({})", counted(dataset.samples, "sample"),
                     counted(dataset.shards.size(), "shard"), byte_size(dataset.bytes));
}

void print_contents(const DatasetInfo& dataset, bool has_uncounted_losses) {
  for (const SplitShards split : splits_of(dataset)) {
    const auto [least, most] = std::ranges::minmax_element(split, {}, &ShardInfo::samples);
    const std::string each =
        with_commas(least->samples) +
        (least->samples == most->samples ? "" : " to " + with_commas(most->samples));
    print_line(fmt::format("  split    {}: {} in {} ({} per shard)", split[0].split,
                           counted(samples_in(split), "sample"), counted(split.size(), "shard"),
                           each));
  }
  if (dataset.format != "webdataset" || dataset.compression != "none") {
    print_line("  format   " + dataset.format +
               (dataset.compression == "none" ? "" : ", " + dataset.compression));
  }
  if (!dataset.shard_folder.empty()) print_line("  tars in  " + dataset.shard_folder);
  print_line("  fields   " + listed(dataset.fields, 12));
  if (!dataset.classes.empty()) {
    print_line(fmt::format("  classes  {}: {}", with_commas(dataset.classes.size()),
                           listed(dataset.classes)));
  }
  std::vector<std::string> reasons;
  reasons.reserve(dataset.skipped_by_reason.size());
  for (const auto& [reason, count] : dataset.skipped_by_reason) {
    reasons.push_back(with_commas(count) + " " + reason);
  }
  if (has_uncounted_losses && reasons.empty())
    reasons.emplace_back("an unknown number of samples (the warnings describe the damage)");
  print_line("  skipped  " + (reasons.empty() ? "none" : listed(reasons, reasons.size())));
}

}  // namespace shard::cli
