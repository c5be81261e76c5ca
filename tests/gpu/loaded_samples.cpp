// Makes the loader tests' images, and copies batches back from the device.
#include "loaded_samples.h"

#include <fmt/format.h>
#include <shard/pack.h>

#include <cmath>
#include <cstring>

#include "gpu/runtime.h"
#include "media/image/encoders.h"

namespace shard::test {
namespace {

image::Plane scene_plane(image::Size size, unsigned divisor, unsigned channel) {
  image::Plane plane(1.0 * size.width / divisor, 1.0 * size.height / divisor);
  const double strength = channel == 0 ? 1 : 0.3;
  for (std::size_t y = 0; y < plane.height(); ++y) {
    for (std::size_t x = 0; x < plane.width(); ++x) {
      const auto across = static_cast<double>((x * divisor) + size.width);
      const auto down = static_cast<double>(y * divisor);
      const double waves = 45 * std::sin((across / 9) + channel) * std::cos((down / 7) - channel);
      const double edges = std::sin((across / 11) + (down / 17)) > 0.3 ? 35 : -35;
      const double detail = channel == 0 ? 10 * std::sin((across * 1.3) + (down * 0.9)) : 0;
      plane.row(y)[x] = static_cast<std::uint8_t>(128 + (strength * (waves + edges)) + detail);
    }
  }
  return plane;
}

std::string copy_from_device(const void* memory, std::size_t bytes) {
  std::string copy(bytes, 0);
  if (bytes > 0)
    gpu::require(cudaMemcpy(copy.data(), memory, bytes, cudaMemcpyDeviceToHost), "copy");
  return copy;
}

}  // namespace

std::string make_scene_jpeg(image::Size size, unsigned chroma_divisor, Orientation tag) {
  image::Planes planes;
  for (unsigned channel = 0; channel < (chroma_divisor == 0 ? 1 : 3); ++channel)
    planes.push_back(scene_plane(size, channel == 0 ? 1 : chroma_divisor, channel));
  return image::encode_jpeg(planes, 90, {.orientation = tag});
}

Tree make_scenes(std::uint32_t count) {
  Tree files;
  for (std::uint32_t i = 0; i < count; ++i) {
    files[fmt::format("{}.jpg", i)] = make_scene_jpeg({100 + i, 64 + (i * 37 % 80)});
    files[fmt::format("{}.cls", i)] = std::to_string(i);
  }
  return files;
}

std::string make_mask_png(image::Size size) {
  image::Raster mask(size);
  for (std::uint32_t y = 0; y < size.height; ++y) {
    for (std::uint32_t x = 0; x < size.width; ++x) {
      const auto region = static_cast<std::uint8_t>((x / 13) + (y / 9 * 3) + (size.width % 16));
      mask.row(y)[x] = {region, region, region, 255};
    }
  }
  return image::encode_png(mask, true, false, {});
}

LoaderDataset::LoaderDataset(const Tree& files, bool is_validated) {
  save(folder_ / "in", files);
  PackOptions options{.sources = {folder_ / "in"}, .output = folder_ / "ds", .shards = 1};
  options.images.mode = is_validated ? ImageMode::check : ImageMode::trust;
  options.same_stem = SameStem::pair;
  pack(options);
}

std::shared_ptr<loading::LoaderCore> LoaderDataset::open(loading::LoaderCoreOptions options) const {
  return std::make_shared<loading::LoaderCore>(
      loading::DatasetList({std::make_shared<Catalog>(folder_ / "ds")}), std::move(options));
}

loading::LoaderCoreOptions host_options(std::uint64_t batch_size, image::Size size) {
  const loading::CropPolicy crop{.kind = CropMode::random,
                                 .size = size,
                                 .flips = true,
                                 .scale = {0.08, 1},
                                 .ratio = {0.75, 1.33}};
  return {.sampler = {.batch_size = batch_size, .window_samples = 64},
          .decode = loading::DecodeOptions{.crop = crop, .pins_memory = false},
          .parses_labels = true,
          .threads = 3};
}

loading::LoaderCoreOptions on_device(loading::LoaderCoreOptions options,
                                     std::optional<double> gpu_share) {
  options.decode->device = {.gpu_share = gpu_share, .jpeg_decoders = 2, .scratch_bytes = 1 << 20};
  options.decode->device->jpeg.preallocated_side = 128;
  return options;
}

LoadedSamples read_batch(const loading::LoaderCore& loader, const loading::LoadedBatch& batch) {
  const loading::DecodeOptions& decode = loader.options().decode.value();
  LoadedSamples samples;
  for (std::size_t i = 0; i < batch.samples.size(); ++i) {
    const loading::SampleRef& ref = batch.samples[i];
    LoadedSample& sample = samples.emplace_back(ref.key());
    if (ref.fault() != nullptr) {
      sample.fault = message_of(*ref.fault()).text;
      continue;
    }
    sample.size = ref.crop_spec.size;
    if (!decode.device) {
      sample.image = as_text(decode.slots(batch, i).image);
      sample.mask = as_text(decode.slots(batch, i).mask);
      sample.label = ref.label;
      continue;
    }
    const loading::DeviceSlots& slots = batch.on_device.samples.at(i);
    sample.image = copy_from_device(slots.image, decode.format.bytes(sample.size));
    sample.mask = copy_from_device(slots.mask, decode.mask_bytes(sample.size));
    if (const std::int64_t* labels = batch.on_device.labels)
      std::memcpy(&sample.label, copy_from_device(labels + i, sizeof *labels).data(),
                  sizeof *labels);
  }
  return samples;
}

LoadedSamples read_epoch(const std::shared_ptr<loading::LoaderCore>& loader, std::uint64_t number) {
  LoadedSamples samples;
  loading::Epoch epoch(loader, {number}, [] {});
  while (const std::optional<loading::LoadedBatch> batch = epoch.next())
    std::ranges::move(read_batch(*loader, *batch), std::back_inserter(samples));
  return samples;
}

PixelDifference compare_samples(const LoadedSamples& a, const LoadedSamples& b) {
  PixelDifference found{.is_rest_equal = a.size() == b.size()};
  double values = 0;
  for (std::size_t i = 0; found.is_rest_equal && i < a.size(); ++i) {
    const auto rest = [](const LoadedSample& sample) {
      return std::tie(sample.key, sample.size, sample.label, sample.mask, sample.fault);
    };
    found.is_rest_equal = rest(a[i]) == rest(b[i]) && a[i].image.size() == b[i].image.size();
    if (!found.is_rest_equal) found.worst_key = a[i].key;
    if (!found.is_rest_equal || a[i].image.empty()) continue;
    const auto* const left = reinterpret_cast<const std::uint8_t*>(a[i].image.data());
    const auto* const right = reinterpret_cast<const std::uint8_t*>(b[i].image.data());
    const std::size_t count = a[i].image.size();
    double sum = 0;
    for (std::size_t at = 0; at < count; ++at) {
      const int difference = std::abs(left[at] - right[at]);
      if (difference > found.largest) found.largest = difference;
      sum += difference;
    }
    found.mean += sum;
    values += static_cast<double>(count);
    if (const double mean = sum / static_cast<double>(count); mean > found.worst_mean) {
      found.worst_mean = mean;
      found.worst_key = a[i].key;
    }
  }
  found.mean /= std::max(values, 1.0);
  return found;
}

}  // namespace shard::test
