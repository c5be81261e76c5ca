// Lays out the images and masks of a batch in host memory, and checks that CUDA can be used.
#include "loader/batch_decoder.h"

#include "base/message.h"

namespace shard::loading {
namespace {

/// Masks start on a cache line, whatever the images' size.
constexpr std::size_t mask_alignment = 64;

}  // namespace

std::uint64_t DecodeOptions::bytes(image::Size size, std::uint64_t samples) const {
  const std::uint64_t images = samples * format.bytes(size);
  return has_masks() ? images + mask_alignment + (samples * mask_bytes(size)) : images;
}

SampleSlots DecodeOptions::slots(const LoadedBatch& batch, std::size_t number) const {
  const SampleRef& ref = batch.samples[number];
  const auto within = [&](std::byte* memory, image::Size size, std::size_t samples, std::size_t i) {
    const std::size_t image_bytes = format.bytes(size);
    SampleSlots found{{memory + (i * image_bytes), image_bytes}, {}};
    if (has_masks()) {
      std::byte* const masks = memory + round_up(samples * image_bytes, mask_alignment);
      found.mask = {masks + (i * mask_bytes(size)), mask_bytes(size)};
    }
    return found;
  };
  return is_full_size() ? within(ref.pixels.get(), ref.crop_spec.size, 1, 0)
                        : within(batch.buffer->data(), batch.size, batch.samples.size(), number);
}

void require_cuda_driver() {
  const std::string why = gpu::why_no_driver();
  require_usage(why.empty(), "device= needs an NVIDIA GPU, but {}. Omit device= to use the CPU",
                why);
}

#ifndef SHARD_HAS_CUDA
std::shared_ptr<BatchDecoder> make_cuda_decoder(const DecodeOptions& /*options*/,
                                                const BatchLimits& /*limits*/) {
  require_cuda_driver();  // always throws in this build
  return nullptr;
}
#endif

}  // namespace shard::loading
