// Composes Python code that works as printed, whatever the dataset's path, format and fields are.
#include "shardpack/load_lines.h"

#include <fmt/format.h>

#include <tuple>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "formats/shard/format_traits.h"
#include "io/store/url.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return is_ascii_alnum(c) || std::string_view("/._- ").find(c) != std::string_view::npos;
  });
}

/// A Python expression for any path.
std::string python_text(std::string_view path) {
  const bool is_plain_url = is_url(path) && std::ranges::all_of(path, [](char c) {
                              return is_plain({&c, 1}) || c == ':' || c == '@' || c == '%';
                            });
  if (is_plain(path) || is_plain_url) return fmt::format("\"{}\"", path);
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

std::string library_line(const std::string& folder, const DatasetInfo& dataset, SplitShards split) {
  switch (format_named(dataset.format).value()) {
    case Format::tfrecord:
      return fmt::format("import tensorflow as tf; ds = tf.data.TFRecordDataset({}{})",
                         python_list(folder, split),
                         dataset.compression == "gzip" ? ", \"GZIP\"" : "");
    case Format::mds:
      return fmt::format(
          "import streaming; ds = streaming.StreamingDataset(local={}, batch_size=32{})",
          python_text(folder + std::string(folders_of(split[0].name))),
          dataset.compression == "none" ? "" : ", keep_zip=True");
    case Format::parquet:
      return fmt::format("import datasets; ds = datasets.Dataset.from_parquet({})",
                         python_list(folder, split));
    case Format::webdataset:
    case Format::arrow:  // no manifest names these three
    case Format::recordio:
    case Format::lmdb:
      break;
  }
  const bool has_images = std::ranges::any_of(dataset.fields, [](const std::string& field) {
    return is_one_of(field, std::array{"jpg", "png", "webp", "gif", "bmp", "tif", "tiff"});
  });
  return fmt::format("import webdataset as wds; ds = wds.WebDataset({}, shardshuffle={}){}",
                     python_urls(folder, split, dataset.compression == "zstd"), split.size(),
                     has_images ? ".decode(\"pil\")" : "");
}

/// The first samples of a split. Only the indexes of a few shards are read.
std::vector<Sample> first_samples(const Dataset& dataset, const DatasetInfo& info,
                                  SplitShards split) {
  constexpr std::size_t max_shards = 8;
  constexpr std::uint64_t max_samples = 1000;
  const std::uint64_t first = samples_in({info.shards.data(), split.data()});
  const std::uint64_t count =
      std::min(samples_in(split.first(std::min(split.size(), max_shards))), max_samples);
  std::vector<Sample> samples;
  samples.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) samples.push_back(dataset.at(first + i));
  return samples;
}

bool is_decodable_field(const std::string& field) {
  const std::optional<ImageFormat> format = image_format_of(field);
  return format && is_decodable(*format);
}

/// The `image_field` with which the Loader can decode every one of `samples`. Empty if it needs
/// none, and nothing if no field works.
std::optional<std::string> image_field_for(const std::vector<std::string>& images,
                                           const std::vector<Sample>& samples) {
  const auto has_one_image = [](const Sample& sample) {
    return std::ranges::count_if(sample.members, is_image_field, &Member::field) == 1;
  };
  const bool are_alternatives =
      images.size() == 1 || std::ranges::all_of(images, is_primary_image_field);
  if (are_alternatives && std::ranges::all_of(images, is_decodable_field) &&
      std::ranges::all_of(samples, has_one_image)) {
    return "";
  }
  std::optional<std::string> best;
  for (const std::string& field : images) {
    const auto has_field = [&](const Sample& sample) { return sample.find(field) != nullptr; };
    if (!is_decodable_field(field) || is_mask_field(field) ||
        !std::ranges::all_of(samples, has_field))
      continue;
    if (is_primary_image_field(field)) return field;
    if (!best) best = field;
  }
  return best;
}

/// With `decode`, the Loader parses `cls`. Without a list of classes, that field may be any text.
bool has_text_label(const Dataset& dataset, const Sample& sample) {
  constexpr std::uint64_t max_number_bytes = 32;
  const Member* label = sample.find("cls");
  if (label == nullptr || !dataset.info().classes.empty()) return false;
  return label->size > max_number_bytes ||
         dataset.read(sample, *label).find_first_not_of("-0123456789 \t\r\n") != std::string::npos;
}

/// The Loader's arguments for decoding, or none if decoding would fail. The manifest does not say
/// which fields occur together, so the first samples decide. The line resizes and does not crop,
/// so that masks and boxes still cover the whole image.
std::string decode_arguments(const std::string& folder, const DatasetInfo& info,
                             SplitShards split) try {
  std::vector<std::string> images;
  std::ranges::copy_if(info.fields, std::back_inserter(images), is_image_field);
  // A decoded batch has its own entry `image`.
  if (images.empty() || std::ranges::count(info.fields, "image") > 0) return "";
  const Dataset dataset(folder);
  const std::vector<Sample> samples = first_samples(dataset, info, split);
  const std::optional<std::string> field = image_field_for(images, samples);
  if (!field || samples.empty() || has_text_label(dataset, samples[0])) return "";
  return ", decode=shardpack.Resize(224)" +
         (field->empty() ? "" : ", image_field=" + python_text(*field));
} catch (const Error&) {
  return "";  // an unreadable index must not fail a command that has already succeeded
}

}  // namespace

void print_load_lines(const std::string& folder, const DatasetInfo& dataset) {
  const std::vector<SplitShards> splits = splits_of(dataset);
  const SplitShards main = *std::ranges::max_element(splits, {}, [](SplitShards split) {
    const SplitKind kind = split_mentioned_in(split[0].split);
    return std::tuple(split[0].split == default_split, kind == SplitKind::training,
                      kind == SplitKind::none, samples_in(split));
  });
  print_line("Load it in Python:");
  print_line(fmt::format("  import shardpack; loader = shardpack.Loader({}, batch_size=32{}{})",
                         python_text(folder),
                         splits.size() > 1 ? ", split=" + python_text(main[0].split) : "",
                         decode_arguments(folder, dataset, main)));
  const std::string& shards = dataset.shard_folder.empty() ? folder : dataset.shard_folder;
  if (is_url(shards)) return;  // each other library has its own way to reach a store
  // For such names, the line would look for the manifest beside the shards.
  if (!dataset.shard_folder.empty() && !numbered_suffix(main)) return;
  print_line("  " + library_line(shards.ends_with('/') ? shards : shards + '/', dataset, main));
}

}  // namespace shard::cli
