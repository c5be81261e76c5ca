// Validates PackOptions, and derives shard counts and the sample order from them.
#include "pipeline/options.h"

#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/dataset_files.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "pipeline/output_format.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

constexpr std::uint64_t default_shard_bytes = 256 << 20;
/// Suits one, two, four or eight readers.
constexpr std::uint64_t default_multiple = 8;

void validate_images(const ImageOptions& images) {
  require_usage(images.mode == ImageMode::encode || (!images.resize && !images.max_side),
                "<resize> and <max_side> re-encode images, so they need <images encode>");
  require_usage(
      rewrites_images(images) || (!images.quality && images.orient && !images.allow_misaligned &&
                                  images.background == ImageOptions().background),
      "<quality>, <background>, <no_orient> and <allow_misaligned> apply only when images are "
      "rewritten. Add <images fix> or <images encode>");
  require_usage(images.mode != ImageMode::trust || (!images.min_side && !images.max_aspect),
                "<min_side> and <max_aspect> need the size of each image, but <images trust> does "
                "not inspect images. Use <images check> instead");
  require_usage(images.resize != 0U && images.max_side != 0U && images.max_pixels > 0,
                "<resize>, <max_side> and <max_pixels> must be greater than 0");
  require_usage(images.quality.value_or(1) >= 1 && images.quality.value_or(1) <= 100,
                "<quality> must be from 1 to 100");
  require_usage(images.max_aspect.value_or(1) >= 1, "<max_aspect> must be at least 1");
  require_usage(images.field.empty() || media_kind(images.field) == MediaKind::image,
                "<image_field> must be an image field such as jpg or png, not '{}'", images.field);
}

void validate_media(const MediaOptions& media) {
  require_usage(media.mode != MediaMode::trust || (!media.min_duration && !media.max_duration),
                "<min_duration> and <max_duration> need the duration of each file, but <media "
                "trust> does not inspect audio and video. Use <media check> instead");
  const double least = media.min_duration.value_or(0);
  require_usage(least >= 0 && least <= media.max_duration.value_or(least),
                "<min_duration> must be from 0 to <max_duration>");
}

void require_field(std::string_view typed, std::string_view option) {
  require_usage(
      as_field(typed).has_value(),
      "<{}>: '{}' is not a valid field name. Use at most 20 letters, digits, '-', '_' and dots",
      option, typed);
}

void validate_layout(const PackOptions& options) {
  const SourceLayout& layout = options.layout;
  for (const auto& [option, rules] :
       {std::pair("pair_folder", &layout.folders), std::pair("suffix", &layout.suffixes)}) {
    for (const auto& [text, field] : *rules) {
      require_usage(!text.empty() && text.find('/') == std::string::npos,
                    "<{}> takes a part of one name, without slashes, and not '{}'", option, text);
      if (!field.empty()) require_field(field, option);
    }
  }
  for (const auto& [split, list] : layout.split_lists) {
    require_usage(
        is_valid_split(split),
        "<split_list> has the split name '{}', which is not valid. Start with a letter or "
        "digit, and use at most 64 letters, digits, '-' and '_'",
        split);
    require_usage(
        !options.splits_from_dirs && options.split_column.empty() && options.split == default_split,
        "<split_list> sets the split of each sample, so it cannot be used with <split>, "
        "<splits dirs> or <split_column>");
  }
}

void validate_inputs(const PackOptions& options) {
  for (const std::string& field : options.selection.require) require_field(field, "require");
  for (const auto& [tree, field] : options.tree_fields) require_field(field, "field");
  for (const std::string& field : options.compound_fields) {
    require_field(field, "compound");
    require_usage(as_field(field)->find('.') != std::string::npos,
                  "<compound> needs a file name ending that contains a dot, such as seg.png");
  }
  std::set<std::string> fields;
  for (const auto& [column, field] : options.tables.columns) {
    if (field == "-") continue;
    require_field(field, "column");
    require_usage(fields.insert(*as_field(field)).second,
                  "<column> maps two columns to the field {}. Give each column its own field",
                  field);
    require_usage(column != "*" || extension_of(*as_field(field)) == "json",
                  "<column '*=FIELD'> stores the columns as JSON, so FIELD must end in json. Use - "
                  "as FIELD to drop the columns");
  }
  require_usage(!options.labels_from_dirs || !fields.contains("cls"),
                "<labels dirs> and <column> both set the field cls. Use only one of them");
  require_usage(options.val_share >= 0 && options.val_share < 1, "<val> must be below 100%");
  require_usage(
      options.val_share == 0 || !is_held_out_split(options.split),
      "<val> takes validation samples from a training split, so it cannot be used with <split {}>",
      options.split);
  const auto& tables = options.tables;
  const auto stdin_readers =
      std::ranges::count(tables.files, "-") + std::ranges::count(tables.coco_files, "-") +
      (options.selection.files_from == "-" ? 1 : 0) + (options.classes_file == "-" ? 1 : 0);
  require_usage(stdin_readers <= 1, "only one option can read standard input");
  require_usage(options.scratch.empty() || file_type(options.scratch) == FileType::folder,
                "<scratch {}> is not a folder. Create the folder first", options.scratch.native());
}

}  // namespace

std::uint64_t order_hash(const PackOptions& options, std::string_view key) {
  return options.order == Order::shuffle ? hash64(key, options.seed) : 0;
}

bool rewrites_images(const ImageOptions& options) {
  return options.mode == ImageMode::fix || options.mode == ImageMode::encode;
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

std::uint64_t reader_count(const PackOptions& options) {
  return std::uint64_t{options.ranks.value_or(1)} * options.workers.value_or(1);
}

PackOptions resolve_defaults(PackOptions options, Order order, ImageMode images) {
  for (std::vector<Path>* paths :
       {&options.sources, &options.tables.files, &options.tables.coco_files})
    std::ranges::transform(*paths, paths->begin(), accept_path);
  for (Path* path : {&options.output, &options.classes_file, &options.selection.files_from})
    *path = accept_path(*path);
  for (auto& [split, list] : options.layout.split_lists) list = accept_path(list);
  if (options.order == Order::automatic) options.order = order;
  if (ImageOptions& given = options.images; given.mode == ImageMode::automatic) {
    given.mode = given.min_side || given.max_aspect ? ImageMode::check : images;
    if (given.resize || given.max_side) given.mode = ImageMode::encode;
  }
  if (MediaOptions& given = options.media; given.mode == MediaMode::automatic) {
    const bool filters = given.min_duration || given.max_duration;
    given.mode = filters ? MediaMode::check : default_media_mode(options.images.mode);
  }
  if (options.split.empty()) options.split = default_split;
  return options;
}

void validate(const PackOptions& options) {
  require_local_path(options.scratch);
  validate_images(options.images);
  validate_media(options.media);
  validate_layout(options);
  validate_inputs(options);
  validate(options.target);
  require_usage(is_valid_split(options.split),
                "<split '{}'> is not a valid split name. Start with a letter or digit, and use at "
                "most 64 letters, digits, '-' and '_'",
                options.split);
  require_usage(!options.splits_from_dirs || options.split == default_split,
                "pass either <split> or <splits dirs>, not both");
  require_usage(
      options.split_column.empty() || (!options.splits_from_dirs && options.split == default_split),
      "<split_column> sets the split of each sample, so it cannot be used with <split> or <splits "
      "dirs>");
  require_usage(!options.shards || !options.shard_bytes,
                "pass either <shards> or <shard_size>, not both");
  require_usage(options.shard_bytes != 0U, "<shard_size> must be greater than 0");
  const std::uint64_t readers = reader_count(options);
  require_usage(readers >= 1 && readers <= max_shards,
                "<ranks> times <workers> must be from 1 to {}", with_commas(max_shards));
  if (const auto shards = options.shards) {
    require_usage(*shards >= 1 && *shards <= max_shards, "<shards> must be from 1 to {}",
                  with_commas(max_shards));
    require_usage(*shards % readers == 0,
                  "<shards {}> is not a multiple of ranks x workers, which is {}. Try <shards {}>",
                  *shards, readers, round_up(*shards, readers));
  }
  require_usage(options.max_skipped.percent >= 0 && options.max_skipped.percent <= 100,
                "<max_skipped> must be a number of samples, or a percentage from 0% to 100%");
}

std::uint64_t shard_count(const PackOptions& options, std::uint64_t samples, std::uint64_t bytes,
                          bool is_main_split) {
  if (options.shards && is_main_split) return fit_shard_count(options, *options.shards, samples);
  const bool by_default = !options.shard_bytes && !options.ranks && !options.workers;
  const std::uint64_t wanted =
      round_up(divide_up(bytes, options.shard_bytes.value_or(default_shard_bytes)),
               by_default ? default_multiple : reader_count(options));
  const std::uint64_t count = fit_shard_count(options, wanted, samples);
  require_usage(count <= max_shards,
                "these options would create {}, but the limit is {}. Raise <shard_size>",
                counted(count, "shard"), with_commas(max_shards));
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

}  // namespace shard
