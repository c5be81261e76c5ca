// Fills in the crop kernel's tables, and starts it.
#include "loader/cuda/crop_stream.h"

#include <algorithm>

#include "gpu/kernel.h"

namespace shard::loading {
namespace {

/// Enough threads to fill any GPU with one image. In a larger image, each makes several pixels.
constexpr std::uint64_t max_blocks_per_image = 1024;

}  // namespace

gpu::CropImage crop_entry(const void* source, image::Size size, const image::CropSpec& crop,
                          void* target) {
  const auto axis = [&](double begin, double extent, std::uint32_t outputs, std::uint32_t limit) {
    const auto [first, count] =
        crop.uses_surroundings ? std::pair(0U, limit) : image::covered_pixels(begin, extent, limit);
    return gpu::CropAxis{static_cast<float>(begin), static_cast<float>(extent / outputs),
                         static_cast<int>(first), static_cast<int>(first + count)};
  };
  return {.source = static_cast<const std::uint8_t*>(source),
          .target = target,
          .source_width = size.width,
          .width = crop.size.width,
          .height = crop.size.height,
          .across = axis(crop.box.left, crop.box.width, crop.size.width, size.width),
          .down = axis(crop.box.top, crop.box.height, crop.size.height, size.height),
          .mirrored = crop.mirrored};
}

CropStream::CropStream(const gpu::Gpu& gpu, const image::PixelFormat& format,
                       image::ResizeFilter filter, std::size_t max_images)
    : host_format_(gpu, 1),
      host_images_(gpu, max_images),
      format_(gpu::allocate(sizeof(gpu::CropFormat))),
      images_(gpu::allocate(max_images * sizeof(gpu::CropImage))) {
  gpu::CropFormat& table = *host_format_.data();
  table = {.value_bytes = static_cast<std::uint32_t>(format.value_bytes()),
           .channels_first = format.channels_first,
           .is_bicubic = filter == image::ResizeFilter::bicubic};
  for (std::size_t channel = 0; channel < 3; ++channel) {
    for (std::size_t level = 0; level < 256; ++level)
      table.values[channel][level] = value_bits(format, channel, static_cast<std::uint8_t>(level));
  }
  run(std::array{DeviceCopy{format_.get(), &table, sizeof table}}, {});
}

void CropStream::run(std::span<const DeviceCopy> copies, std::span<const gpu::CropImage> images) {
  std::uint64_t pixels = 0;
  for (const gpu::CropImage& image : images)
    pixels = std::max(pixels, std::uint64_t{image.width} * image.height);
  const gpu::CropLaunch launch{
      static_cast<const gpu::CropFormat*>(format_.get()),
      static_cast<const gpu::CropImage*>(images_.get()), static_cast<unsigned>(images.size()),
      static_cast<unsigned>(std::min(divide_up(pixels, gpu::block_threads), max_blocks_per_image))};

  const std::scoped_lock lock(mutex_);
  stream_.run([&](cudaStream_t stream) {
    for (const auto& [to, from, bytes, kind] : copies) {
      if (bytes > 0) gpu::queue_copy(to, from, bytes, kind, stream);
    }
    if (images.empty()) return;
    std::ranges::copy(images, host_images_.data());
    gpu::queue_copy(images_.get(), host_images_.data(), images.size_bytes(), cudaMemcpyHostToDevice,
                    stream);
    gpu::require(gpu::launch_crops(launch, stream), "start the crop kernel");
  });
}

}  // namespace shard::loading
