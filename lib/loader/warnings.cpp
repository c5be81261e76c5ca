// Looks for sorted datasets, masks, doubtful labels and images that lose their range.
#include "loader/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "loader/memory_plan.h"
#include "media/image/image_processor.h"
#include "reader/dataset_reader.h"

namespace shard::loading {
namespace {

/// Fewer samples may be in order by chance.
constexpr std::size_t min_sorted_samples = 16;

/// Equal labels have equal checksums, so the index shows whether each class is contiguous.
bool is_grouped_by_class(std::span<const Index> indexes) {
  std::set<std::uint32_t> labels;
  std::optional<std::uint32_t> last;
  std::size_t samples = 0;
  for (const Index& index : indexes) {
    for (std::size_t member = 0; member < index.first_member(index.samples()); ++member) {
      if (index.field(member) != "cls") continue;
      ++samples;
      const std::uint32_t label = index.extent(member).crc;
      if (std::exchange(last, label) != label && !labels.insert(label).second) return false;
    }
  }
  return labels.size() > 1 && samples >= std::max(2 * labels.size(), min_sorted_samples);
}

/// Keys that are mere counters, such as the row numbers that convert gives, ascend in any order of
/// samples, so only file names count.
bool is_sorted_by_file_name(const Index& index) {
  if (index.samples() < min_sorted_samples || index.source(0, 0).empty()) return false;
  const auto keys = std::views::iota(std::size_t{0}, index.samples()) |
                    std::views::transform([&](std::size_t sample) { return index.key(sample); });
  const auto is_counter = [](std::string_view key) {
    return std::ranges::all_of(base_name(key), is_ascii_digit);
  };
  return std::ranges::is_sorted(keys) && !std::ranges::all_of(keys, is_counter);
}

bool is_stored_sorted(const Catalog& catalog) {
  const Manifest& manifest = catalog.manifest();
  const std::vector<std::string> order = manifest.texts("order");
  if (std::ranges::count(order, "shuffle") > 0) return false;
  if (std::ranges::count(order, "name") > 0) return true;
  // The order was taken over from other shards, so only the samples can show it.
  std::vector<Index> ends;
  for (const std::size_t shard : std::set<std::size_t>{0, manifest.shards.size() - 1}) {
    if (std::optional<Index> index = catalog.shard(shard).valid_index())
      ends.push_back(std::move(*index));
  }
  return is_grouped_by_class(ends) ||
         (!manifest.is_adopted && !ends.empty() && is_sorted_by_file_name(ends.front()));
}

bool mixes_badly(const LoaderCore& loader, const Catalog& catalog) {
  const SamplerOptions& sampler = loader.options().sampler;
  return sampler.shuffle && 2 * sampler.window_samples < catalog.samples() &&
         is_stored_sorted(catalog);
}

/// Masks and depth maps are stored losslessly, with a palette or one channel's worth of values.
bool has_few_colours(const LoaderCore& loader, std::string_view file) {
  if (sniff_image(file) == ImageFormat::jpeg) return false;
  constexpr std::size_t max_colours = 256;
  const std::uint64_t memory_bytes = pixel_memory_bytes(loader.datasets(), loader.options()) / 2;
  std::vector<std::byte> rgb;
  const auto place = [&](image::Size size) {
    const std::uint64_t bytes = 3 * size.pixels();
    if (bytes > memory_bytes) throw_out_of_budget(bytes, {});
    rgb.resize(bytes);
    return std::pair(std::span(rgb), false);
  };
  image::ImageProcessor processor({.max_pixels = loader.options().decode->max_pixels},
                                  memory_bytes);
  const std::optional<Issue> issue = processor.decode_full_size(file, {}, place, {});
  if (issue && issue->code != IssueCode::deep_samples) return false;
  std::set<std::string, std::less<>> colours;
  for (std::size_t i = 0; i < rgb.size() && colours.size() <= max_colours; i += 3)
    colours.emplace(as_text(Bytes(rgb).subspan(i, 3)));
  return colours.size() <= max_colours;
}

/// The field that is decoded, if it contains masks or depth maps.
std::optional<std::string> decoded_mask(const LoaderCore& loader,
                                        const std::shared_ptr<const Catalog>& catalog) {
  if (!loader.options().decode) return std::nullopt;
  const std::vector<std::string>& fields = catalog->manifest().fields;
  const ImageChoice& choice = loader.options().decode->image;
  const auto is_decoded = [&](const std::string& name) {
    return name != choice.ignored && is_selected_image(name, choice.field);
  };
  if (std::ranges::count_if(fields, is_decoded) != 1) return std::nullopt;
  const std::string& field = *std::ranges::find_if(fields, is_decoded);
  if (is_mask_field(field)) return field;

  // Under any other name, a mask is stored beside the image that it describes, as `png` beside
  // `jpg`.
  const auto is_its_image = [&](const std::string& other) {
    return other != field && is_image_field(other) && !is_mask_field(other) &&
           (is_primary_image_field(other) || !is_primary_image_field(field));
  };
  if (std::ranges::none_of(fields, is_its_image)) return std::nullopt;
  const SampleChunk first = DatasetReader(catalog).read_sample(0);
  const std::optional<std::string_view> file = first.find(0, field);
  return file && has_few_colours(loader, *file) ? std::optional(field) : std::nullopt;
}

std::vector<Finding> label_warnings(const LoaderCore& loader, const LoadedBatch& batch) {
  if (!loader.options().parses_labels) return {};
  const std::size_t classes = loader.datasets().classes().size();
  for (const SampleRef& ref : batch.samples) {
    const bool is_missing = ref.label == -1 && !ref.chunk->find(ref.sample, "cls");
    const bool is_outside =
        classes > 0 && (ref.label < -1 || std::cmp_greater_equal(ref.label, classes));
    if (!is_missing && !is_outside) continue;
    const Location where = ref.where();
    if (is_missing) {
      return {{Severity::warning, "no_label",
               "this sample has no cls field, so its label is -1. Remove such samples with "
               "`shardpack convert --require cls`, or pass fields= without cls",
               where}};
    }
    return {{Severity::warning, "unknown_label",
             fmt::format("this sample's cls is {}, but the dataset has {}, numbered from 0. List "
                         "such samples with `shardcheck --annotations`",
                         ref.label, counted(classes, "class")),
             where}};
  }
  return {};
}

/// Looks at the first mask only, since a dataset's masks are nearly always made alike.
bool has_lossy_masks(const LoaderCore& loader, const LoadedBatch& batch) {
  const std::optional<DecodeOptions>& decode = loader.options().decode;
  if (!decode || !decode->has_masks() || batch.samples.empty()) return false;
  const SampleRef& ref = batch.samples.front();
  return sniff_image(ref.chunk->find(ref.sample, decode->mask_field()).value_or("")) ==
         ImageFormat::jpeg;
}

std::vector<Finding> dataset_warnings(const LoaderCore& loader,
                                      const std::shared_ptr<const Catalog>& catalog) {
  const Path& folder = catalog->folder();
  std::vector<Finding> found;
  try {
    if (mixes_badly(loader, *catalog)) {
      found.push_back(
          {Severity::warning,
           "poor_shuffle",
           fmt::format("the samples are sorted by name or class, and a shuffle buffer of {} is too "
                       "small to mix them well. Shuffle the dataset once with `shardpack convert "
                       "{} -o NEW --order shuffle`, and load NEW",
                       counted(loader.options().sampler.window_samples, "sample"),
                       shell_word(folder.native())),
           {.path = folder}});
    }
    if (const std::optional<std::string> field = decoded_mask(loader, catalog)) {
      found.push_back(
          {Severity::warning,
           "mask_blended",
           fmt::format(
               "the field {} looks like a mask or a depth map. decode= blends neighbouring pixels "
               "into 8-bit RGB, which creates values that were not in the original. Pass "
               "mask_field='{}' to crop it with its image by nearest neighbour, or get the bytes "
               "with fields=",
               *field, *field),
           {.path = folder}});
    }
  } catch (const Error&) {
    return found;
  }
  return found;
}

std::vector<Finding> bucket_warnings(const LoaderCore& loader) {
  const SamplerOptions& sampler = loader.options().sampler;
  if (sampler.remainder != Remainder::drop) return {};
  std::uint64_t unused = 0;
  for (const std::uint64_t count : loader.buckets().count_samples())
    unused += count < sampler.batch_size ? count : 0;
  if (unused == 0) return {};
  return {
      {Severity::warning,
       "small_buckets",
       fmt::format("some buckets have too few images to fill a batch of {}, so remainder='drop' "
                   "leaves out the same {} in every epoch. Pass remainder='keep' or 'pad', or "
                   "lower max_ratio",
                   sampler.batch_size, counted(unused, "image")),
       {.path = loader.datasets().catalogs().front()->folder()}}};
}

void add_gpu_warnings(const LoaderCore& loader, std::vector<Finding>& found) {
  constexpr std::uint64_t telling_images = 64;
  const DecoderCounters counters = loader.decoder()->counters();
  const Location where{.path = loader.datasets().catalogs().front()->folder()};
  if (const std::string& obstacle = counters.jpeg.obstacle; !obstacle.empty()) {
    found.push_back({Severity::warning, "gpu_decoder_unused",
                     obstacle + ". Pass gpu_decode=0 if decoding on the CPU is fast enough",
                     where});
  }
  if (counters.failed > std::max(counters.on_gpu, telling_images)) {
    found.push_back({Severity::warning, "gpu_decoder_failing",
                     fmt::format("nvJPEG fails on most images (last with: {}), so they are decoded "
                                 "twice. Pass gpu_decode=0 to decode only on the CPU",
                                 counters.last_failure),
                     where});
  }
  if (counters.refused > std::max(counters.on_gpu, telling_images)) {
    found.push_back({Severity::warning, "gpu_decoder_unsuited",
                     "nvJPEG cannot take most images, for example because they are progressive "
                     "JPEGs or PNGs, so the CPU decodes them. Store them as baseline JPEGs, or "
                     "pass gpu_decode=0",
                     where});
  }
}

}  // namespace

std::vector<Finding> setup_warnings(const LoaderCore& loader) {
  std::vector<Finding> found = bucket_warnings(loader);
  for (const std::shared_ptr<const Catalog>& catalog : loader.datasets().catalogs())
    std::ranges::move(dataset_warnings(loader, catalog), std::back_inserter(found));
  return found;
}

std::vector<Finding> batch_warnings(const LoaderCore& loader, const LoadedBatch& batch) {
  std::vector<Finding> found = label_warnings(loader, batch);
  const auto dark = std::ranges::find_if(batch.samples, &SampleRef::has_lost_range);
  if (dark != batch.samples.end()) {
    found.push_back({Severity::warning, "range_lost",
                     "this 16-bit image uses at most 1/16 of its value range, so decode= makes it "
                     "nearly black. Omit decode=, and scale the values yourself",
                     dark->where()});
  }
  if (has_lossy_masks(loader, batch)) {
    found.push_back({Severity::warning, "mask_lossy",
                     "this mask is a JPEG, so its values near edges differ from those that were "
                     "drawn. Apply a threshold to them, or pack the masks as PNGs",
                     batch.samples.front().where()});
  }
  if (!batch.on_device.samples.empty()) add_gpu_warnings(loader, found);
  return found;
}

}  // namespace shard::loading
