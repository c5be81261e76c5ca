#include "pack/options.h"

#include <fmt/core.h>

#include "core/words.h"
#include "dataset/layout.h"
#include "formats/common/text.h"
#include "image/examiner.h"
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

void record_images(const ImageOptions& images, std::map<std::string, OptionValue>& recorded) {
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

bool rewrites_images(const ImageOptions& options) {
  return options.mode == ImageMode::fix || options.mode == ImageMode::encode;
}

bool is_chosen_image(const ImageOptions& options, std::string_view field) {
  return options.field.empty() ? is_image_field(field) : field == options.field;
}

bool is_encoded_image(const ImageOptions& options, std::string_view field) {
  return options.mode == ImageMode::encode && is_chosen_image(options, field);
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

std::map<std::string, OptionValue> content_options(const PackOptions& options) {
  using std::string;
  const auto same_stem = std::to_array<const char*>({"refuse", "pair", "separate"});
  std::map<string, OptionValue> recorded{
      {"labels", string(options.labels_from_dirs ? "dirs" : "none")},
      {"splits", string(options.splits_from_dirs ? "dirs" : "none")},
      {"same_stem", string(same_stem.at(static_cast<std::size_t>(options.same_stem)))},

      {"order", string(options.order == Order::shuffle ? "shuffle" : "name")},
      {"seed", options.seed},
      {"even", options.even}};
  if (options.shards) recorded["shards"] = *options.shards;
  if (options.shard_bytes) recorded["shard_size"] = *options.shard_bytes;
  if (options.ranks) recorded["ranks"] = std::uint64_t{*options.ranks};
  if (options.workers) recorded["workers"] = std::uint64_t{*options.workers};
  record_images(options.images, recorded);
  return recorded;
}

}  // namespace shard
