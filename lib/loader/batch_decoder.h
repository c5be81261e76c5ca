// BatchDecoder: turns the images of a batch into pixels.
#pragma once

#include <shard/images.h>

#include "loader/batch.h"
#include "loader/crop_policy.h"
#include "media/image/pixel_format.h"
#include "reader/sample_image.h"

namespace shard::loading {

/// Where a sample's pixels are. `mask` is empty if no masks are decoded.
struct SampleSlots {
  std::span<std::byte> image;
  std::span<std::byte> mask;
};

struct DecodeOptions {
  CropPolicy crop;
  ImageChoice image;  ///< Its `ignored` field, if any, is decoded as the mask.
  std::uint64_t max_pixels = default_max_pixels;
  bool pins_memory = true;
  image::PixelFormat format{};
  unsigned mask_value_bytes = 1;          ///< 1 or 2.
  std::optional<DeviceOptions> device{};  ///< If set, the batches are made in a GPU's memory.

  [[nodiscard]] bool is_full_size() const { return crop.kind == CropPolicy::CropMode::full_size; }
  [[nodiscard]] const std::string& mask_field() const { return image.ignored; }
  [[nodiscard]] bool has_masks() const { return !mask_field().empty(); }
  [[nodiscard]] std::uint64_t mask_bytes(image::Size size) const {
    return has_masks() ? mask_value_bytes * size.pixels() : 0;
  }
  /// The most that one decoded sample takes in a batch's buffer. Full-size images take none of it.
  [[nodiscard]] std::uint64_t sample_bytes() const {
    return format.bytes(crop.largest_size()) + mask_bytes(crop.largest_size());
  }
  /// The memory for this many samples: all their images, then all their masks.
  [[nodiscard]] std::uint64_t bytes(image::Size size, std::uint64_t samples) const;
  /// At full size, only for a sample that has been decoded.
  [[nodiscard]] SampleSlots slots(const LoadedBatch& batch, std::size_t number) const;
};

/// What a decoder must have memory for.
struct BatchLimits {
  std::size_t batch_size = 0;
  std::size_t queued_batches = 1;  ///< Allocated, but not yet handed over.
  bool has_labels = false;
  /// For the images that are being decoded, and for full-size images, out of `memory_bytes`.
  std::uint64_t pixel_bytes = 0;
  std::uint64_t memory_bytes = 0;  ///< The user's whole limit on the host, which errors name.
};

/// What decodes the JPEGs of batches that are made on a GPU.
struct JpegStatus {
  std::string description;  ///< Empty before the first batch.
  bool uses_hardware = false;
  std::string obstacle;  ///< Why JPEG units are not used, if the user may be able to change that.
};

struct DecoderCounters {
  bool has_pinned = false;
  double seconds_awaiting_gpu = 0;

  // Only for batches that are made on a GPU. The numbers are of images.
  JpegStatus jpeg;
  std::uint64_t on_gpu = 0;
  std::uint64_t on_cpu = 0;
  std::uint64_t refused = 0;  ///< nvJPEG had time for them, but could not take them.
  std::uint64_t failed = 0;   ///< nvJPEG took them, and then left them to the CPU.
  std::string last_failure;
};

/// Called many times a second while a call waits. It may throw, to end the wait.
using Poll = std::function<void()>;

/// Thread-safe. Every call may throw Error.
class BatchDecoder {
 public:
  virtual ~BatchDecoder() = default;

  /// How many samples one call of decode() should get.
  [[nodiscard]] virtual std::size_t samples_per_task() const = 0;
  /// How many more threads should call decode(), because that many mostly wait for a GPU.
  [[nodiscard]] virtual unsigned sleeping_threads() const { return 0; }
  /// Gives the batch its memory. Called on the thread that takes the batches. `poll` may be empty.
  virtual void allocate(LoadedBatch& batch, const Poll& poll) = 0;
  /// Decodes those of `count` samples that are intact, unless another call for this batch does.
  /// Bad data sets a sample's `error`.
  virtual void decode(LoadedBatch& batch, std::size_t first, std::size_t count) = 0;
  /// Completes the batch, once all its calls of decode() have returned and it has its labels.
  virtual void finish(LoadedBatch& /*batch*/) {}
  /// Copies the pixels of one sample to another, in the same batch or one of the same `size`.
  /// The target's SampleRef must already be a copy of the source's.
  virtual void copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
                    std::size_t target) = 0;
  [[nodiscard]] virtual DecoderCounters counters() const { return {}; }
};

/// Throws a usage Error if there is no driver, or if this build has no CUDA.
void require_cuda_driver();
/// For options that have a `device`. It calls require_cuda_driver().
std::shared_ptr<BatchDecoder> make_cuda_decoder(const DecodeOptions& options,
                                                const BatchLimits& limits);

}  // namespace shard::loading
