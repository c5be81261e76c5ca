// Words a DatasetInfo, and composes the line of Python that loads the dataset.
#include "shardpack/summary.h"

#include <fmt/format.h>

#include <span>
#include <tuple>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/shard/format_traits.h"

namespace shard::cli {
namespace {

using SplitShards = std::span<const ShardInfo>;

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

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return is_ascii_alnum(c) || std::string_view("/._- ").find(c) != std::string_view::npos;
  });
}

/// A Python expression for any path.
std::string python_text(std::string_view path) {
  if (is_plain(path)) return fmt::format("\"{}\"", path);
  std::string literal;
  for (const char c : path) {
    literal += is_plain({&c, 1}) ? std::string(1, c)
                                 : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return fmt::format("b\"{}\".decode(errors=\"surrogateescape\")", literal);
}

/// What follows the number in the shards' names, if they are numbered from 0 as pack numbers them.
std::optional<std::string> numbered_suffix(SplitShards split) {
  const std::string& name = split[0].split;
  const std::string suffix = split[0].name.substr(std::min(name.size() + 7, split[0].name.size()));
  for (std::size_t i = 0; i < split.size(); ++i) {
    if (split[i].name != fmt::format("{}-{:06}{}", name, i, suffix)) return std::nullopt;
  }
  return is_plain(suffix) ? std::optional(suffix) : std::nullopt;
}

/// A Python expression for the list of a split's shards. `folder` ends in a slash.
std::string python_list(const std::string& folder, SplitShards split) {
  // webdataset would take a leading `pipe:` or the like for a scheme.
  const std::string base = folder.starts_with('/') || is_plain(folder) ? folder : "./" + folder;
  if (const auto suffix = numbered_suffix(split)) {
    return fmt::format("[{} + f\"-{{i:06}}{}\" for i in range({})]",
                       python_text(base + split[0].split), *suffix, split.size());
  }
  return fmt::format(
      "[{} + s[\"name\"] for s in __import__(\"json\").load(open({}))[\"shards\"] if s[\"split\"] "
      "== {}]",
      python_text(base), python_text(base + ".shardpack/manifest.json"),
      python_text(split[0].split));
}

/// webdataset expands braces, `::` and `${}` in a string, but not in a list.
std::string python_urls(const std::string& folder, SplitShards split, bool needs_pipe) {
  const std::string& name = split[0].split;
  const std::optional<std::string> suffix = numbered_suffix(split);
  if (needs_pipe && (!suffix || shell_word(folder + name) != folder + name)) {
    return fmt::format("[\"pipe:zstd -dc \" + __import__(\"shlex\").quote(p) for p in {}]",
                       python_list(folder, split));
  }
  if (!suffix || !is_plain(folder + name)) return python_list(folder, split);
  const std::string numbers =
      split.size() == 1 ? "000000" : fmt::format("{{000000..{:06}}}", split.size() - 1);
  return fmt::format("\"{}{}{}-{}{}\"", needs_pipe ? "pipe:zstd -dc " : "", folder, name, numbers,
                     *suffix);
}

std::string python_loader(const std::string& folder, const DatasetInfo& dataset,
                          SplitShards split) {
  switch (format_named(dataset.format).value()) {
    case Format::tfrecord:
      return fmt::format("import tensorflow as tf; ds = tf.data.TFRecordDataset({}{})",
                         python_list(folder, split),
                         dataset.compression == "gzip" ? ", \"GZIP\"" : "");
    case Format::mds:
      return fmt::format(
          "import streaming; ds = streaming.StreamingDataset(local={}, batch_size=32{})",
          python_text(folder + split[0].name.substr(0, split[0].name.rfind('/') + 1)),
          dataset.compression == "none" ? "" : ", keep_zip=True");
    case Format::parquet:
      return fmt::format("import datasets; ds = datasets.Dataset.from_parquet({})",
                         python_list(folder, split));
    case Format::webdataset:
      break;
  }
  const bool has_images = std::ranges::any_of(dataset.fields, [](const std::string& field) {
    return is_one_of(field, std::array{"jpg", "png", "webp", "gif", "bmp", "tif", "tiff"});
  });
  return fmt::format("import webdataset as wds; ds = wds.WebDataset({}, shardshuffle={}){}",
                     python_urls(folder, split, dataset.compression == "zstd"), split.size(),
                     has_images ? ".decode(\"pil\")" : "");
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
  keys["format"] = dataset.format;
  keys["compression"] = dataset.compression;
  keys["fields"] = dataset.fields;
  keys["classes"] = dataset.classes;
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
    print_line(fmt::format("  split    {}: {}, {} of {}", split[0].split,
                           counted(samples_in(split), "sample"), counted(split.size(), "shard"),
                           each));
  }
  if (dataset.format != "webdataset" || dataset.compression != "none") {
    print_line("  format   " + dataset.format +
               (dataset.compression == "none" ? "" : ", " + dataset.compression));
  }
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
    reasons.emplace_back("an unknown number of samples; the warnings name the damage");
  print_line("  skipped  " + (reasons.empty() ? "none" : listed(reasons, reasons.size())));
}

void print_loader(const std::string& folder, const DatasetInfo& dataset) {
  const std::vector<SplitShards> splits = splits_of(dataset);
  const SplitShards main = *std::ranges::max_element(splits, {}, [](SplitShards split) {
    const SplitKind kind = split_mentioned_in(split[0].split);
    return std::tuple(split[0].split == default_split, kind == SplitKind::training,
                      kind == SplitKind::none, samples_in(split));
  });
  print_line("Load it in Python:");
  print_line("  " + python_loader(folder.ends_with('/') ? folder : folder + '/', dataset, main));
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
                           with_commas(pairing.samples), joined(pairing.fields, "+"),
                           pairing.example_key, listed(pairing.example_files)));
  }
  if (!result.suggestions.empty()) print_line("The layout suggests:");
  for (const auto& [options, reason] : result.suggestions)
    print_line(fmt::format("  {}  ({})", options, reason));
}

}  // namespace shard::cli
