// Estimates what a Loader holds in memory, from the mean size of each shard's samples.
#include "loader/memory_plan.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/message.h"
#include "base/wording.h"

namespace shard::loading {
namespace {

/// Enough to decode a photograph of two megapixels.
constexpr std::uint64_t min_pixel_bytes = 16 << 20;
/// Fits the largest image that is allowed by default. Images of ordinary size share a third of it.
constexpr std::uint64_t max_pixel_bytes = std::uint64_t{6} << 30;

/// What one stream holds to decode a shard. Parquet took 22 MB with rows of 200 kB, 50 MB with rows
/// of 5 MB, and 157 MB with rows of 30 MB.
std::uint64_t decoder_bytes(ShardType type, std::uint64_t shard_bytes, std::uint64_t sample_bytes) {
  if (type.is_uncompressed()) return 0;
  if (!type.is_parquet()) return std::min<std::uint64_t>(8 << 20, shard_bytes);
  return std::min<std::uint64_t>(24 << 20, shard_bytes) + (6 * sample_bytes);
}

class MemoryEstimate {
 public:
  MemoryEstimate(const DatasetList& datasets, const LoaderCoreOptions& options)
      : options_(options),
        rank_samples_(divide_up(datasets.samples(), options.sampler.world_size)),
        pools_(datasets.pools().size()) {
    for (std::size_t i = 0; i < datasets.catalogs().size(); ++i) {
      const Catalog& catalog = *datasets.catalogs()[i];
      // A dataset that a mix repeats may be in memory several times.
      const std::uint64_t passes = divide_up(datasets.draws(i), catalog.samples());
      for (std::size_t number = 0; number < catalog.manifest().shards.size(); ++number) {
        const ShardEntry& shard = catalog.manifest().shards[number];
        if (catalog.samples_in(number) == 0) continue;
        const std::uint64_t mean = divide_up(shard.uncompressed_bytes, shard.samples);
        shards_.emplace_back(mean, catalog.samples_in(number) * passes);
        stream_bytes_ =
            std::max(stream_bytes_, decoder_bytes(shard.type, shard.uncompressed_bytes, mean));
      }
    }
    std::ranges::sort(shards_, std::greater());
  }

  /// All but the images that are being decoded.
  [[nodiscard]] std::uint64_t bytes(std::uint64_t prefetch) const {
    const SamplerOptions& sampler = options_.sampler;
    const std::uint64_t batch = std::min(sampler.batch_size, rank_samples_);
    const std::uint64_t queued = (prefetch + 1) * batch;
    // Two windows are read at a time, and a queued batch may keep the one before them.
    std::uint64_t held =
        (2 * sampler.window_samples) + queued + std::min(2 * queued, sampler.window_samples);
    // Each bucket gathers the samples of its next batch.
    if (options_.decode) held += options_.decode->crop.bucket_sizes.size() * batch;
    // The caller holds one batch while it takes the next. Their fields are copies.
    const std::uint64_t images = std::min(queued + (2 * batch), 2 * rank_samples_);
    const std::uint64_t streams =
        std::min<std::uint64_t>(pools_ * Sampler::streams(sampler, pools_), rank_samples_);
    return (streams * stream_bytes_) + largest(held) + largest(2 * batch) +
           (images * (options_.decode ? options_.decode->sample_bytes() : 0));
  }

 private:
  /// The size of `count` samples from the shards whose samples are largest.
  [[nodiscard]] std::uint64_t largest(std::uint64_t count) const {
    count = std::min(count, rank_samples_);
    std::uint64_t total = 0;
    for (auto shard = shards_.begin(); count > 0 && shard != shards_.end(); ++shard) {
      const std::uint64_t taken = std::min(count, shard->second);
      total += taken * shard->first;
      count -= taken;
    }
    return total;
  }

  const LoaderCoreOptions& options_;
  std::uint64_t rank_samples_;
  std::size_t pools_;
  std::uint64_t stream_bytes_ = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> shards_;  ///< Mean size, and samples.
};

}  // namespace

std::uint64_t held_bytes(const DatasetList& datasets, const LoaderCoreOptions& options) {
  return MemoryEstimate(datasets, options).bytes(options.prefetch);
}

std::size_t affordable_prefetch(const DatasetList& datasets, const LoaderCoreOptions& options) {
  const MemoryEstimate estimate(datasets, options);
  // Reading ahead must not take the memory that large images need.
  const std::uint64_t for_pixels =
      options.decode ? std::max(options.memory_bytes / 2, min_pixel_bytes) : 0;
  for (std::size_t prefetch = options.prefetch; prefetch > 0; --prefetch) {
    if (estimate.bytes(prefetch) + for_pixels <= options.memory_bytes) return prefetch;
  }
  const std::uint64_t needed = estimate.bytes(0) + (options.decode ? min_pixel_bytes : 0);
  if (needed > options.memory_bytes) {
    throw_usage_error(datasets.catalogs().front()->folder(),
                      message("batches of {} with a shuffle buffer of {} need {} of memory, but "
                              "the limit is {}. Pass <memory {}M>, or lower shuffle_buffer or "
                              "batch_size",
                              with_commas(options.sampler.batch_size),
                              counted(options.sampler.window_samples, "sample"), byte_size(needed),
                              byte_size(options.memory_bytes), divide_up(needed, 1 << 20)));
  }
  return 0;
}

std::uint64_t pixel_memory_bytes(const DatasetList& datasets, const LoaderCoreOptions& options) {
  const std::uint64_t left =
      options.memory_bytes - MemoryEstimate(datasets, options).bytes(options.prefetch);
  const bool needs_all =
      options.decode->is_full_size() || options.decode->max_pixels > default_max_pixels;
  return needs_all ? left : std::min(left, max_pixel_bytes);
}

}  // namespace shard::loading
