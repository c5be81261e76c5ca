// What the epochs of a training loop share.
#pragma once

#include "loader/batch_buffer.h"
#include "loader/chunk.h"
#include "loader/crop_policy.h"
#include "loader/sampler.h"
#include "media/image/image_processor.h"

namespace shard::loading {

struct LoaderOptions {
  SamplerOptions sampler;             ///< With no `window_samples`, a window is about 64 MiB.
  std::optional<CropPolicy> framing;  ///< With none, nothing is decoded.
  std::string image_field;            ///< With none, each sample's only image.
  bool parses_labels = false;         ///< Along with decoding.
  bool replaces = false;              ///< A corrupt sample, in place of throwing.
  bool pins = true;
  unsigned threads = 0;  ///< For decoding.
  std::size_t prefetch = 2;
  double timeout_seconds = 300;
};

/// A sample in a batch.
struct SampleRef {
  std::shared_ptr<const Chunk> chunk;
  std::size_t sample = 0;
  bool is_repeat = false;

  // What decoding adds.
  image::CropSpec view;
  std::int64_t label = -1;
  std::shared_ptr<const Error> fault;
};

struct LoaderCounters {
  std::atomic<std::uint64_t> bytes_read = 0;
  std::atomic<std::uint64_t> padded = 0;
  std::atomic<std::uint64_t> replaced = 0;
  /// For which the caller waited.
  std::atomic<double> read_seconds = 0;
  std::atomic<double> decode_seconds = 0;
};

/// Thread-safe.
class Loader {
 public:
  /// Throws Error.
  Loader(std::shared_ptr<const Catalog> catalog, LoaderOptions options);

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] const LoaderOptions& options() const { return options_; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  [[nodiscard]] std::size_t picture_bytes() const;

  /// For a sound sample that has been read. Throws Error if it is not the sample that is at fault.
  void decode(SampleRef& pick, std::uint64_t epoch, std::span<std::byte> rgb);

  SlabAllocator slabs;
  BatchBuffers batch_buffers;
  LoaderCounters counters;

 private:
  std::shared_ptr<const Catalog> catalog_;
  LoaderOptions options_;
  std::uint64_t steps_;
  image::ImageProcessor processor_;
};

}  // namespace shard::loading
