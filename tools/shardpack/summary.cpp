#include "shardpack/summary.h"

#include <fmt/core.h>

#include <span>

#include "core/words.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

using Split = std::span<const ShardInfo>;

std::vector<Split> splits_of(const DatasetInfo& dataset) {
  std::vector<Split> splits;
  for (auto first = dataset.shards.begin(); first != dataset.shards.end();) {
    const auto end = std::find_if(first, dataset.shards.end(), [&](const ShardInfo& shard) {
      return shard.split != first->split;
    });
    splits.emplace_back(first, end);
    first = end;
  }
  return splits;
}

std::uint64_t samples_in(Split split) {
  std::uint64_t samples = 0;
  for (const ShardInfo& shard : split) samples += shard.samples;
  return samples;
}

/// A Python expression for a split's shards.
std::string python_urls(std::string folder, Split split) {
  if (!folder.ends_with('/')) folder += '/';
  const std::string& name = split[0].split;
  const auto is_plain = [](char c) {
    return is_ascii_alnum(c) || std::string_view("/._- ").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(folder + name, is_plain)) {
    if (split.size() == 1) return fmt::format("\"{}{}\"", folder, split[0].name);
    return fmt::format("\"{}{}-{{000000..{:06}}}.tar\"", folder, name, split.size() - 1);
  }
  // webdataset expands braces, `::` and `${}` in a string but not in a list, and would take a
  // leading `pipe:` or the like for a scheme.
  std::string literal = folder.starts_with('/') ? "" : "./";
  for (const char c : folder + name) {
    literal +=
        is_plain(c) ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return fmt::format(
      "[b\"{}\".decode(errors=\"surrogateescape\") + f\"-{{i:06}}.tar\" for i in "
      "range({})]",
      literal, split.size());
}

}  // namespace

Json count_keys(const DatasetInfo& dataset) {
  return {{"samples", dataset.samples},
          {"shards", dataset.shards.size()},
          {"bytes", dataset.bytes},
          {"skipped", dataset.skipped},
          {"skipped_by_reason", dataset.skipped_by_reason}};
}

Json dataset_keys(const DatasetInfo& dataset) {
  Json keys = count_keys(dataset);
  keys["fields"] = dataset.fields;
  keys["classes"] = dataset.classes;
  Json shards = Json::array();
  for (const ShardInfo& shard : dataset.shards) {
    shards.push_back({{"name", shard.name},
                      {"split", shard.split},
                      {"samples", shard.samples},
                      {"bytes", shard.bytes}});
  }
  keys["shard_list"] = std::move(shards);
  return keys;
}

std::string headline(const DatasetInfo& dataset) {
  return fmt::format("{} in {} ({})", counted(dataset.samples, "sample"),
                     counted(dataset.shards.size(), "shard"), byte_size(dataset.bytes));
}

void print_contents(const DatasetInfo& dataset) {
  for (const Split split : splits_of(dataset)) {
    const auto [least, most] = std::ranges::minmax_element(split, {}, &ShardInfo::samples);
    const std::string each =
        grouped(least->samples) +
        (least->samples == most->samples ? "" : " to " + grouped(most->samples));
    print_line(fmt::format("  split    {}: {}, {} of {}", split[0].split,
                           counted(samples_in(split), "sample"), counted(split.size(), "shard"),
                           each));
  }
  print_line("  fields   " + listed(dataset.fields, 12));
  if (!dataset.classes.empty()) {
    print_line(
        fmt::format("  classes  {}: {}", grouped(dataset.classes.size()), listed(dataset.classes)));
  }
  std::vector<std::string> reasons;
  reasons.reserve(dataset.skipped_by_reason.size());
  for (const auto& [reason, count] : dataset.skipped_by_reason) {
    reasons.push_back(grouped(count) + " " + reason);
  }
  print_line("  skipped  " + (reasons.empty() ? "none" : listed(reasons, reasons.size())));
}

void print_loader(const std::string& folder, const DatasetInfo& dataset) {
  const std::vector<Split> splits = splits_of(dataset);
  const Split main = *std::ranges::max_element(splits, {}, [](Split split) {
    return std::pair(split[0].split == "train", samples_in(split));
  });
  const bool has_images = std::ranges::any_of(dataset.fields, [](const std::string& field) {
    return is_one_of(field, std::array{"jpg", "png", "webp", "gif", "bmp", "tif", "tiff"});
  });
  print_line("Load it in Python:");
  print_line(fmt::format("  import webdataset as wds; ds = wds.WebDataset({}, shardshuffle={}){}",
                         python_urls(folder, main), main.size(),
                         has_images ? ".decode(\"pil\")" : ""));
}

Json advice_keys(const PackResult& result) {
  Json keys = {{"first_skipped", Json::array()},
               {"pairings", Json::array()},
               {"suggestions", Json::array()}};
  for (const Finding& skip : result.first_skipped) {
    keys["first_skipped"].push_back(
        {{"path", skip.where.path}, {"reason", skip.code}, {"message", skip.message}});
  }
  for (const Pairing& pairing : result.pairings) {
    keys["pairings"].push_back({{"fields", pairing.fields},
                                {"samples", pairing.samples},
                                {"example_key", pairing.example_key},
                                {"example_files", pairing.example_files}});
  }
  for (const auto& [options, reason] : result.suggestions)
    keys["suggestions"].push_back({{"options", options}, {"reason", reason}});
  return keys;
}

void print_advice(const PackResult& result) {
  for (const Pairing& pairing : result.pairings) {
    print_line(fmt::format("  {:<8} {} with {}, such as {} from {}",
                           &pairing == result.pairings.data() ? "pairing" : "",
                           grouped(pairing.samples), joined(pairing.fields, "+"),
                           pairing.example_key, listed(pairing.example_files)));
  }
  if (!result.suggestions.empty()) print_line("The layout suggests:");
  for (const auto& [options, reason] : result.suggestions)
    print_line(fmt::format("  {}  ({})", options, reason));
}

}  // namespace shard::cli
