// BatchDecoder: turns the images of a batch into pixels.
#pragma once

#include <shard/images.h>

#include "loader/batch.h"
#include "loader/crop_policy.h"
#include "reader/sample_image.h"

namespace shard::loading {

struct DecodeOptions {
  CropPolicy crop;
  ImageChoice image;
  std::uint64_t max_pixels = default_max_pixels;
  bool pins_memory = true;

  /// The most that one decoded sample takes in a batch.
  [[nodiscard]] std::uint64_t sample_bytes() const { return 3 * crop.largest_size().pixels(); }
};

struct DecoderCounters {
  bool has_pinned = false;
  double seconds_awaiting_gpu = 0;
};

/// Thread-safe. Every call may throw Error.
class BatchDecoder {
 public:
  virtual ~BatchDecoder() = default;

  /// How many samples one call of decode() should get.
  [[nodiscard]] virtual std::size_t samples_per_task() const = 0;
  /// Gives the batch its memory. Called on the thread that takes the batches.
  virtual void allocate(LoadedBatch& batch) = 0;
  /// Decodes those of `count` samples that are intact. Bad data sets a sample's `error`.
  virtual void decode(LoadedBatch& batch, std::size_t first, std::size_t count) = 0;
  /// Copies the pixels of one sample to another, in the same batch or one of the same `size`.
  virtual void copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
                    std::size_t target) = 0;
  [[nodiscard]] virtual DecoderCounters counters() const { return {}; }
};

/// `pixel_bytes` is for the images that are being decoded, out of the Loader's `memory_bytes`.
std::shared_ptr<BatchDecoder> make_cpu_decoder(const DecodeOptions& options,
                                               std::uint64_t batch_size, std::uint64_t pixel_bytes,
                                               std::uint64_t memory_bytes);

}  // namespace shard::loading
