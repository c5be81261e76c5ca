// Applies the limits and defaults of Python's Loader to the options of the C++ one.
#include "loader/api/settings.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "formats/media/kind.h"
#include "loader/buckets.h"
#include "query/query.h"

namespace shard::loading {
namespace {

constexpr std::uint64_t max_output_side = 16384;
constexpr std::uint64_t max_threads_or_prefetch = 1024;
constexpr std::uint64_t highest_max_pixels = std::uint64_t{1} << 40;
/// Far above any mean or deviation of values in 0..1, and below those of photographs in 0..255.
constexpr float max_plausible_moment = 16;
constexpr float max_float16 = 65504;

template <class Number>
Number in_range(std::string_view name, Number value, std::uint64_t least, std::uint64_t most) {
  require_usage(value >= least && value <= most, "{} must be from {} to {}, not {}", name,
                with_commas(least), with_commas(most), value);
  return value;
}

image::Size output_size(ImageSize size) {
  return {in_range("the width of size", size.width, 1, max_output_side),
          in_range("the height of size", size.height, 1, max_output_side)};
}

std::pair<double, double> interval(std::string_view name, std::pair<double, double> ends) {
  require_usage(ends.first > 0 && ends.first <= ends.second && std::isfinite(ends.second),
                "{} must be (min, max) with 0 < min <= max, not ({}, {})", name, ends.first,
                ends.second);
  return ends;
}

CropPolicy policy_of(const Resize& resize) { return {.size = output_size(resize.size)}; }

CropPolicy policy_of(const CenterCrop& crop) {
  const image::Size size = output_size(crop.size);
  const std::uint32_t least = std::max(size.width, size.height);
  return {.kind = CropPolicy::CropMode::centre,
          .size = size,
          .shorter_side = in_range("resize", crop.resize.value_or(least), least, max_output_side)};
}

CropPolicy policy_of(const RandomResizedCrop& crop) {
  require_usage(interval("scale", crop.scale).first <= 1,
                "scale must be fractions of the area (1 is all of it), not ({}, {})",
                crop.scale.first, crop.scale.second);
  return {.kind = CropPolicy::CropMode::random,
          .size = output_size(crop.size),
          .scale = crop.scale,
          .ratio = interval("ratio", crop.ratio)};
}

CropPolicy policy_of(const Buckets& buckets) {
  using enum CropPolicy::CropMode;
  const std::uint32_t side = in_range("size", buckets.size, 1, max_output_side);
  const std::uint32_t step = buckets.step ? in_range("step", *buckets.step, 1, max_output_side) : 0;
  return {.kind = buckets.random_crop ? cover_random : cover_centre,
          .size = {side, side},
          .bucket_sizes = bucket_sizes(side, step, buckets.max_ratio)};
}

void validate_normalization(const Normalization& normalize, PixelType type) {
  require_usage(type != PixelType::uint8,
                "normalize gives fractions, which uint8 cannot hold. Leave dtype unset, or choose "
                "float32 or float16");
  const float most = type == PixelType::float16 ? max_float16 : std::numeric_limits<float>::max();
  for (std::size_t channel = 0; channel < normalize.mean.size(); ++channel) {
    const float mean = normalize.mean.at(channel);
    const float deviation = normalize.deviation.at(channel);
    require_usage(std::isfinite(mean) && std::isfinite(deviation),
                  "normalize must have finite numbers, not {} and {}", mean, deviation);
    require_usage(std::max(mean, deviation) <= max_plausible_moment,
                  "normalize applies to values scaled to 0..1, but {} and {} look meant for "
                  "0..255. Divide both the mean and the deviation by 255",
                  mean, deviation);
    const float least = (1 + std::abs(mean)) / most;
    require_usage(deviation > least,
                  "normalize divides by the deviation, so it must be above {:.2g}, not {}", least,
                  deviation);
  }
}

image::PixelFormat pixel_format(const ImageDecoding& decode) {
  const PixelType type =
      decode.dtype.value_or(decode.normalize ? PixelType::float32 : PixelType::uint8);
  if (decode.normalize) validate_normalization(*decode.normalize, type);
  const Normalization normalize = decode.normalize.value_or(Normalization());
  return {.type = type == PixelType::uint8     ? image::ValueType::uint8
                  : type == PixelType::float16 ? image::ValueType::float16
                                               : image::ValueType::float32,
          .channels_first = decode.channels_first,
          .mean = normalize.mean,
          .deviation = normalize.deviation};
}

DecodeOptions decode_settings(const ImageDecoding& decode) {
  require_usage(decode.mask_field.empty() || decode.mask_field != decode.image_field,
                "image_field and mask_field are both '{}'. Name two different fields",
                decode.mask_field);
  require_usage(!decode.mask_field.empty() || decode.mask_dtype == MaskType::uint8,
                "mask_dtype requires mask_field");
  CropPolicy crop = std::visit([](const auto& it) { return policy_of(it); }, decode.framing);
  crop.flips = decode.flip;
  if (decode.interpolation == Interpolation::bicubic) crop.filter = image::ResizeFilter::bicubic;
  return {.crop = std::move(crop),
          .image = {decode.image_field, decode.mask_field},
          .max_pixels = in_range("max_pixels", decode.max_pixels, 1, highest_max_pixels),
          .pins_memory = decode.pin_memory,
          .format = pixel_format(decode),
          .mask_value_bytes = decode.mask_dtype == MaskType::uint16 ? 2U : 1U};
}

SamplerOptions sampler_settings(const shard::LoaderOptions& options) {
  const std::uint64_t world_size = in_range("world_size", options.world_size, 1, max_ranks);
  return {.batch_size = in_range("batch_size", options.batch_size, 1, max_samples_at_once),
          .rank = in_range("rank", options.rank, 0, world_size - 1),
          .world_size = world_size,
          .remainder = options.remainder,
          .shuffle = options.shuffle,
          .seed = options.seed,
          .window_samples =
              options.shuffle_buffer
                  ? in_range("shuffle_buffer", *options.shuffle_buffer, 1, max_samples_at_once)
                  : 0};
}

LoaderCoreOptions loader_settings(const shard::LoaderOptions& options) {
  require_usage(options.timeout_seconds > 0, "timeout_seconds must be above 0, not {}",
                options.timeout_seconds);
  require_usage(options.cache_bytes == 0 || !options.cache_dir.empty(),
                "cache_bytes requires cache_dir");
  if (const std::optional<double> share = options.max_replaced) {
    require_usage(options.replace_corrupt, "max_replaced requires replace_corrupt");
    require_usage(*share >= 0 && *share <= 1, "max_replaced must be from 0 to 1, not {}", *share);
  }
  return {.sampler = sampler_settings(options),
          .decode = options.decode ? std::optional(decode_settings(*options.decode)) : std::nullopt,
          .read = {.bypass_cache = options.bypass_cache,
                   .cache_folder = options.cache_dir,
                   .cache_bytes = options.cache_bytes},
          .parses_labels = options.parse_labels,
          .replaces_corrupt = options.replace_corrupt,
          .max_replaced = options.max_replaced,
          .memory_bytes = options.memory_bytes,
          .threads = in_range("threads", options.threads, 0, max_threads_or_prefetch),
          .prefetch = in_range("prefetch", options.prefetch, 0, max_threads_or_prefetch),
          .timeout_seconds = options.timeout_seconds};
}

std::shared_ptr<const Catalog> open_catalog(const Path& folder, const LoaderSource& source,
                                            const shard::LoaderOptions& options,
                                            FindingLog& findings) {
  // Absolute, since shards are opened later, when the working folder may have changed.
  auto catalog = std::make_shared<const Catalog>(absolute_path(folder), source.split);
  if (source.where.empty()) return catalog;
  const Runtime runtime{.threads = options.threads, .cancel = options.cancel};
  Job job(runtime);
  catalog = select_samples(job, *catalog, source.where, findings);
  if (catalog->samples() == 0) throw nothing_selected(folder);
  return catalog;
}

DatasetList open_datasets(const shard::LoaderOptions& options, FindingLog& findings) {
  std::vector<std::shared_ptr<const Catalog>> catalogs;
  std::vector<double> weights;
  std::map<std::pair<Path, std::string>, std::vector<const Catalog*>> known;
  for (const LoaderSource& source : options.datasets) {
    require_usage(!source.folder.empty(), "a dataset's folder must not be an empty path");
    const Path folder = accept_path(source.folder);
    catalogs.push_back(open_catalog(folder, source, options, findings));
    const std::string& split = catalogs.back()->manifest().shards.front().split;
    std::vector<const Catalog*>& earlier = known[{real_path(folder), split}];
    if (std::ranges::any_of(earlier,
                            [&](auto* other) { return catalogs.back()->overlaps(*other); })) {
      throw_usage_error(folder,
                        message("the split '{}' is listed twice, so its samples would be repeated "
                                "without a mark. To see a dataset more often, give it a weight",
                                split));
    }
    earlier.push_back(catalogs.back().get());
    if (source.weight) weights.push_back(*source.weight);
  }
  return DatasetList(std::move(catalogs), weights);
}

void require_fields(const DatasetList& datasets, const shard::LoaderOptions& options) {
  std::set<std::string> fields;
  for (const std::shared_ptr<const Catalog>& catalog : datasets.catalogs())
    fields.insert(catalog->manifest().fields.begin(), catalog->manifest().fields.end());
  const std::string names = listed(std::vector(fields.begin(), fields.end()), 20);
  const auto require = [&](std::string_view option, const std::string& field) {
    require_usage(field.empty() || fields.contains(field),
                  "{} needs the field '{}', but the fields are {}", option, field, names);
  };
  if (options.parse_labels) require("parse_labels", "cls");
  if (!options.decode) return;
  const ImageDecoding& decode = *options.decode;
  require("image_field", decode.image_field);
  require("mask_field", decode.mask_field);
  const auto is_image = [&](const std::string& field) {
    return field != decode.mask_field && media_kind(field) == MediaKind::image;
  };
  require_usage(!decode.image_field.empty() || std::ranges::any_of(fields, is_image),
                "none of the fields {} looks like an image. Set image_field", names);
}

}  // namespace

std::shared_ptr<LoaderCore> open_loader(const shard::LoaderOptions& options, FindingLog& findings) {
  LoaderCoreOptions settings = loader_settings(options);
  DatasetList datasets = open_datasets(options, findings);
  require_fields(datasets, options);
  return std::make_shared<LoaderCore>(std::move(datasets), std::move(settings));
}

}  // namespace shard::loading
