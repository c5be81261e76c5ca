#include "pack/options.h"

#include <fmt/core.h>

#include <set>

#include "core/words.h"
#include "dataset/layout.h"
#include "formats/common/text.h"
#include "image/examiner.h"
#include "pack/target.h"
#include "source/names.h"

namespace shard {
namespace {

constexpr std::uint64_t default_shard_bytes = 256 << 20;
/// Suits one, two, four or eight readers.
constexpr std::uint64_t default_multiple = 8;
constexpr std::size_t max_split_bytes = 64;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorKind::usage, {}, otherwise);
}

void validate_images(const ImageOptions& images) {
  require(images.mode == ImageMode::encode || (!images.resize && !images.max_side),
          "--resize and --max-side need --images encode");
  require(
      rewrites_images(images) || (!images.quality && images.orient && !images.allow_misaligned &&
                                  images.background == ImageOptions().background),
      "--quality, --background, --no-orient and --allow-misaligned need --images fix or encode");
  require(images.mode != ImageMode::trust || (!images.min_side && !images.max_aspect),
          "--min-side and --max-aspect must look at images, which --images trust forbids");
  require(images.resize != 0U && images.max_side != 0U && images.max_pixels > 0,
          "--resize, --max-side and --max-pixels must be above 0");
  require(images.quality.value_or(1) >= 1 && images.quality.value_or(1) <= 100,
          "--quality must be from 1 to 100");
  require(images.max_aspect.value_or(1) >= 1, "--max-aspect must be 1 or more");
  require(images.field.empty() || is_image_field(images.field),
          fmt::format("--image-field takes an image's field, such as jpg or png, not '{}'",
                      images.field));
}

void require_field(std::string_view typed, std::string_view option) {
  require(
      as_field(typed).has_value(),
      fmt::format(
          "{} cannot take '{}' for a field, which is up to 20 letters, digits, '-', '_' and dots",
          option, typed));
}

void validate_inputs(const PackOptions& options) {
  for (const std::string& field : options.selection.require) require_field(field, "--require");
  for (const auto& [tree, field] : options.tree_fields) require_field(field, "--field");
  for (const std::string& field : options.compound_fields) {
    require_field(field, "--compound");
    require(as_field(field)->find('.') != std::string::npos,
            "--compound takes endings with a dot in them, such as seg.png");
  }
  std::set<std::string> fields;
  for (const auto& [column, field] : options.tables.columns) {
    if (field == "-") continue;
    require_field(field, "--column");
    require(fields.insert(*as_field(field)).second,
            fmt::format("--column gives the field {} to two columns", field));
    require(column != "*" || extension_of(*as_field(field)) == "json",
            "--column '*=FIELD' takes a field that ends in json, or -");
  }
  require(!options.labels_from_dirs || !fields.contains("cls"),
          "--labels dirs and --column both give the field cls; use one of them");
  require(options.val_share >= 0 && options.val_share < 1, "--val must be below 100%");
  require(options.val_share == 0 || !is_held_out_split(options.split),
          fmt::format("--val holds samples out of training, so it cannot go with --split {}",
                      options.split));
  const auto& tables = options.tables;
  require(std::ranges::count(tables.files, "-") + std::ranges::count(tables.coco_files, "-") +
                  (options.selection.files_from == "-" ? 1 : 0) +
                  (options.classes_file == "-" ? 1 : 0) <=
              1,
          "only one option can read standard input");
  require(options.scratch.empty() || file_type(options.scratch) == FileType::folder,
          fmt::format("--scratch {} is no folder; make it first", options.scratch.native()));
}

/// No path is recorded, since the output must not depend on where the inputs lie.
void record_inputs(const PackOptions& options, OptionMap& recorded) {
  const auto record = [&](const char* name, const std::vector<std::string>& items) {
    if (!items.empty()) recorded[name] = valid_utf8(joined(items, "\n"));
  };
  record("include", options.selection.include);
  record("exclude", options.selection.exclude);
  record("require", as_fields(options.selection.require));
  record("compound", as_fields(options.compound_fields));
  std::vector<std::string> columns;
  columns.reserve(options.tables.columns.size());
  for (const auto& [column, field] : options.tables.columns)
    columns.push_back(column + '=' + field);
  record("columns", columns);
  std::vector<std::string> trees;
  trees.reserve(options.tree_fields.size());
  for (const auto& [tree, field] : options.tree_fields) trees.push_back(field);
  record("tree_fields", as_fields(trees));
  if (options.selection.dedup) recorded["dedup"] = true;
  if (options.val_share > 0) recorded["val"] = fmt::format("{}", options.val_share);
  if (options.archives.strip > 0) recorded["strip"] = std::uint64_t{options.archives.strip};
  if (options.archives.nested != Nested::ask)
    recorded["archives"] = std::string(options.archives.nested == Nested::open ? "open" : "keep");
  if (options.tables.repeated_rows != RepeatedRows::skip) {
    recorded["repeated_rows"] =
        std::string(options.tables.repeated_rows == RepeatedRows::all ? "all" : "first");
  }
}

void record_images(const ImageOptions& images, OptionMap& recorded) {
  recorded["images"] = std::string(
      std::array{"check", "trust", "fix", "encode"}.at(static_cast<std::size_t>(images.mode)));
  if (images.mode == ImageMode::trust) return;
  recorded["max_pixels"] = images.max_pixels;
  if (!images.field.empty()) recorded["image_field"] = images.field;
  if (images.min_side) recorded["min_side"] = std::uint64_t{*images.min_side};
  if (images.max_aspect) recorded["max_aspect"] = fmt::format("{}", *images.max_aspect);
  if (!rewrites_images(images)) return;
  if (images.resize) recorded["resize"] = std::uint64_t{*images.resize};
  if (images.max_side) recorded["max_side"] = std::uint64_t{*images.max_side};
  if (images.quality) recorded["quality"] = static_cast<std::uint64_t>(*images.quality);
  const auto [red, green, blue] = images.background;
  recorded["background"] = fmt::format("#{:02x}{:02x}{:02x}", red, green, blue);
  recorded["orient"] = images.orient;
  recorded["codecs"] = image::codec_versions();
}

}  // namespace

std::uint64_t order_hash(const PackOptions& options, std::string_view key) {
  return options.order == Order::shuffle ? hash64(key, options.seed) : 0;
}

bool rewrites_images(const ImageOptions& options) {
  return options.mode == ImageMode::fix || options.mode == ImageMode::encode;
}

bool is_chosen_image(const ImageOptions& options, std::string_view field) {
  return options.field.empty() ? is_image_field(field) : field == options.field;
}

bool is_encoded_image(const ImageOptions& options, std::string_view field) {
  return options.mode == ImageMode::encode && is_chosen_image(options, field);
}

std::vector<std::string> as_fields(const std::vector<std::string>& typed) {
  std::vector<std::string> fields;
  fields.reserve(typed.size());
  for (const std::string& field : typed) fields.push_back(as_field(field).value());
  std::ranges::sort(fields, {}, [](const std::string& field) {
    return std::pair(~field.size(), std::string_view(field));
  });
  return fields;
}

bool is_valid_split(std::string_view name) {
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= max_split_bytes && is_ascii_alnum(name[0]) &&
         std::ranges::all_of(name, fits);
}

std::uint64_t reader_count(const PackOptions& options) {
  return std::uint64_t{options.ranks.value_or(1)} * options.workers.value_or(1);
}

void validate(const PackOptions& options) {
  validate_images(options.images);
  validate_inputs(options);
  validate(options.target);
  require(is_valid_split(options.split),
          fmt::format("--split '{}' cannot name shards; use letters, digits, '-' and '_'",
                      options.split));
  require(!options.splits_from_dirs || options.split == PackOptions().split,
          "give --split or --splits dirs, not both");
  require(!options.shards || !options.shard_bytes, "give --shards or --shard-size, not both");
  require(options.shard_bytes != 0U, "--shard-size must be above 0");
  const std::uint64_t readers = reader_count(options);
  require(readers >= 1 && readers <= max_shards,
          fmt::format("--ranks times --workers must be from 1 to {}", grouped(max_shards)));
  if (const auto shards = options.shards) {
    require(*shards >= 1 && *shards <= max_shards,
            fmt::format("--shards must be from 1 to {}", grouped(max_shards)));
    require(*shards % readers == 0,
            fmt::format("--shards {} is not a multiple of ranks x workers, which is {}; try "
                        "--shards {}",
                        *shards, readers, round_up(*shards, readers)));
  }
  require(options.max_skipped.percent >= 0 && options.max_skipped.percent <= 100,
          "--max-skipped must be a count, or from 0% to 100%");
}

std::uint64_t shard_count(const PackOptions& options, std::uint64_t samples, std::uint64_t bytes,
                          bool is_main_split) {
  if (options.shards && is_main_split) return fit_shard_count(options, *options.shards, samples);
  const bool by_default = !options.shard_bytes && !options.ranks && !options.workers;
  const std::uint64_t wanted =
      round_up(divide_up(bytes, options.shard_bytes.value_or(default_shard_bytes)),
               by_default ? default_multiple : reader_count(options));
  const std::uint64_t count = fit_shard_count(options, wanted, samples);
  require(count <= max_shards, fmt::format("that would make {}, and the limit is {}; raise "
                                           "--shard-size",
                                           counted(count, "shard"), grouped(max_shards)));
  return count;
}

std::uint64_t fit_shard_count(const PackOptions& options, std::uint64_t wanted,
                              std::uint64_t samples) {
  if (wanted <= samples) return wanted;
  const std::uint64_t readers = reader_count(options);
  return samples < readers ? samples : samples - (samples % readers);
}

bool is_evened(const PackOptions& options, std::string_view split) {
  return options.even && !is_held_out_split(split);
}

OptionMap content_options(const PackOptions& options) {
  using std::string;
  const auto same_stem = std::to_array<const char*>({"refuse", "pair", "separate"});
  OptionMap recorded{
      {"labels", string(options.labels_from_dirs ? "dirs" : "none")},
      {"splits", string(options.splits_from_dirs ? "dirs" : "none")},
      {"same_stem", string(same_stem.at(static_cast<std::size_t>(options.same_stem)))},

      {"order",
       string(std::array{"shuffle", "name", "keep"}.at(static_cast<std::size_t>(options.order)))},
      {"seed", options.seed},
      {"even", options.even}};
  if (options.shards) recorded["shards"] = *options.shards;
  if (options.shard_bytes) recorded["shard_size"] = *options.shard_bytes;
  if (options.ranks) recorded["ranks"] = std::uint64_t{*options.ranks};
  if (options.workers) recorded["workers"] = std::uint64_t{*options.workers};
  record_inputs(options, recorded);
  record_images(options.images, recorded);
  record_target(options.target, recorded);
  return recorded;
}

}  // namespace shard
