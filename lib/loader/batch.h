// LoadedBatch and SampleRef: what the loader's stages hand to each other.
#pragma once

#include <future>

#include "base/memory/buffer.h"
#include "base/rng.h"
#include "loader/device_batch.h"
#include "media/image/pixels.h"
#include "reader/catalog.h"
#include "reader/shard_reader.h"

namespace shard::loading {

/// A SampleChunk that another thread reads.
struct Chunk : SampleChunk {
  std::shared_ptr<const Catalog> catalog;
  std::size_t dataset = 0;  ///< The catalog's position in the DatasetList.
  std::size_t shard = 0;    ///< As the catalog numbers it.
  /// It may be kept much longer than its neighbours, and so must not share memory with them.
  bool is_kept_long = false;
  std::shared_future<void> is_read;
};

/// A sample in a batch. Call its functions only once the chunk has been read.
struct SampleRef {
  std::shared_ptr<const Chunk> chunk;
  std::size_t sample = 0;
  bool is_repeat = false;
  bool is_padding = false;
  /// Seeded by the sample, so that its crop does not depend on threads, ranks or batch size.
  Rng rng{};
  std::int64_t label = -1;

  // Set by decoding.
  image::Size original_size;
  image::CropSpec crop_spec;
  std::shared_ptr<std::byte[]> pixels;  ///< At full size, in place of the batch's buffer.
  bool has_lost_range = false;          ///< Scaling to 8 bits has made the image nearly black.
  bool is_from_nvjpeg = false;
  std::shared_ptr<const Error> error;

  /// Why the sample is corrupt. Null if it is intact.
  [[nodiscard]] const Error* fault() const {
    if (error) return error.get();
    const auto found = chunk->faults.find(sample);
    return found == chunk->faults.end() ? nullptr : &found->second;
  }
  [[nodiscard]] std::string key() const { return std::string(chunk->index->key(sample)); }
  [[nodiscard]] Location where() const { return chunk->catalog->shard(chunk->shard).at({}, key()); }
  /// For the user's own random choices. It is unrelated to the crop.
  [[nodiscard]] std::uint64_t seed() const { return Rng{Rng(rng).next()}.next(); }
};

/// Once Epoch::next() returns a batch, all its samples are intact.
struct LoadedBatch {
  std::vector<SampleRef> samples;
  image::Size size;                ///< Of its decoded images.
  std::shared_ptr<Buffer> buffer;  ///< Null if nothing is decoded, at full size, and on a GPU.
  std::vector<Error> replaced;     ///< The errors of the samples that were replaced.
  DeviceBatch on_device;           ///< Empty unless the batch is made on a GPU.
  std::shared_ptr<void> decoding;  ///< The decoder's own state, until the batch is finished.
};

}  // namespace shard::loading
