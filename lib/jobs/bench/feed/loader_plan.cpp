// Implements plan_loaders(): estimates the memory of all ranks, and lowers settings until it fits.
#include "jobs/bench/feed/loader_plan.h"

#include <algorithm>
#include <limits>

#include "loader/memory_plan.h"

namespace shard {
namespace {

/// Without a training job: small, so that the first batch comes soon, but work for every thread.
constexpr std::uint64_t default_batch = 32;
constexpr std::uint64_t default_batch_per_thread = 4;
/// With nvJPEG: a full call for each of the CUDA decoder's nvJPEG decoders.
constexpr std::uint64_t default_gpu_batch = 256;
/// A rank's samples cannot fill a larger batch than themselves, but its buffer would be reserved.
constexpr std::uint64_t max_unfilled_batch = 4096;
/// The limits of shardpack.Loader.
constexpr std::uint64_t max_loader_batch = 1 << 24;
constexpr std::uint64_t max_loader_prefetch = 1024;

/// For a rank's threads, and the slack in its buffers.
constexpr std::uint64_t bytes_per_rank = 1 << 20;
constexpr std::uint64_t index_bytes_per_sample = 128;
/// Enough to decode a photograph of two megapixels.
constexpr std::uint64_t work_bytes_per_thread = 16 << 20;

class LoaderPlanner {
 public:
  LoaderPlanner(const BenchSetup& setup, const loading::DatasetList& datasets, std::uint64_t ranks,
                std::uint64_t built_index_bytes)
      : setup_(setup), datasets_(datasets), ranks_(ranks), built_index_bytes_(built_index_bytes) {
    const std::vector<ShardEntry>& shards = datasets.catalogs().front()->manifest().shards;
    shards_ = shards.size();
    index_bytes_ =
        index_bytes_per_sample * std::ranges::max(shards, {}, &ShardEntry::samples).samples;
  }

  [[nodiscard]] LoaderPlan plan() const {
    LoaderPlan plan{.wanted = wanted()};
    plan.wanted_bytes = memory_for(plan.wanted);
    for (const bool shuffle : {true, false}) {
      plan.options = plan.wanted;
      plan.options.sampler.shuffle = shuffle;
      lower(plan.options);
      plan.fits = fits(plan.options) &&
                  streams(plan.options) <=
                      std::max<std::size_t>(descriptor_allowance(), setup_.devices.gpus.size());
      if (plan.fits) break;
    }
    plan.least_bytes = memory_for(plan.options);
    // A Loader reads further ahead if it has memory to spare, so it gets its share of the rest.
    const std::uint64_t spare =
        std::max(setup_.loader_memory_bytes(), plan.least_bytes) - plan.least_bytes;
    plan.options.memory_bytes = loading::held_bytes(datasets_, plan.options) + (spare / ranks_);
    plan.pixel_bytes = std::max((spare + plan.least_bytes - held_bytes(plan.options)) / ranks_,
                                work_bytes_per_thread);
    loading::SamplerOptions& sampler = plan.options.sampler;
    sampler.remainder = remainder_for(datasets_.samples(), ranks_, sampler.batch_size);
    return plan;
  }

 private:
  [[nodiscard]] std::uint64_t rank_samples() const {
    return divide_up(datasets_.samples(), ranks_);
  }
  [[nodiscard]] std::uint64_t streams(const loading::LoaderCoreOptions& options) const {
    return ranks_ *
           std::min<std::uint64_t>(loading::Sampler::streams(options.sampler, 1), rank_samples());
  }

  [[nodiscard]] loading::LoaderCoreOptions wanted() const {
    loading::LoaderCoreOptions options;
    const Balance* job = setup_.workload.gpus() > 0 ? &*setup_.workload.balance : nullptr;
    const std::uint64_t threads = threads_per_rank(setup_.job.threads(), ranks_);
    const std::uint64_t least =
        setup_.devices.decode == Decode::gpu ? default_gpu_batch : default_batch;
    const std::uint64_t batch =
        job != nullptr ? job->batch : std::max(least, default_batch_per_thread * threads);
    // With fewer samples than ranks, every batch is padded to its full size.
    const std::uint64_t most =
        datasets_.samples() < ranks_
            ? 1
            : std::clamp(rank_samples(), max_unfilled_batch, max_loader_batch);
    options.sampler.batch_size = std::min(batch, most);
    options.sampler.world_size = ranks_;
    options.sampler.window_samples = loading::default_window_samples(datasets_);
    if (job != nullptr) options.prefetch = std::min(job->prefetch_batches, max_loader_prefetch);
    options.decode = decode_options(setup_);
    options.read.bypass_cache = setup_.scan.bypass_cache;
    options.keeps_corrupt = true;
    options.timeout_seconds = std::numeric_limits<double>::infinity();
    return options;
  }

  /// The memory of all ranks, apart from the images that are being decoded.
  [[nodiscard]] std::uint64_t held_bytes(const loading::LoaderCoreOptions& options) const {
    const std::uint64_t rank_bytes = loading::held_bytes(datasets_, options) + bytes_per_rank;
    return (ranks_ * rank_bytes) + (std::min(streams(options), shards_) * index_bytes_) +
           built_index_bytes_;
  }

  [[nodiscard]] std::uint64_t memory_for(const loading::LoaderCoreOptions& options) const {
    const std::uint64_t held = held_bytes(options);
    if (!options.decode) return held;
    // The images that are being decoded take at most a third of the memory.
    return held + std::min(held / 2, setup_.job.threads() * work_bytes_per_thread);
  }

  [[nodiscard]] bool fits(const loading::LoaderCoreOptions& options) const {
    return memory_for(options) <= setup_.loader_memory_bytes();
  }

  void lower(loading::LoaderCoreOptions& options) const {
    const auto halve = [&](auto& setting, std::uint64_t least) {
      if (setting <= least || fits(options)) return false;
      setting = std::max<std::uint64_t>(setting / 2, least);
      return true;
    };
    loading::SamplerOptions& sampler = options.sampler;
    while (halve(sampler.window_samples, sampler.batch_size) ||
           halve(options.prefetch, loading::LoaderCoreOptions().prefetch) ||
           halve(sampler.batch_size, 1) || halve(options.prefetch, 0)) {
    }
  }

  const BenchSetup& setup_;
  const loading::DatasetList& datasets_;
  std::uint64_t ranks_;
  std::uint64_t built_index_bytes_;
  std::uint64_t shards_ = 0;
  std::uint64_t index_bytes_ = 0;  ///< Of the shard with the most samples.
};

}  // namespace

std::uint64_t BenchSetup::loader_memory_bytes() const {
  if (options.limits_loaders) return job.memory_bytes();
  return std::max(job.memory_bytes(), loading::usable_memory_bytes() / 2);
}

Remainder remainder_for(std::uint64_t samples, std::uint64_t ranks, std::uint64_t batch) {
  return samples / ranks >= divide_up(samples, batch * ranks) ? Remainder::keep : Remainder::pad;
}

std::optional<loading::DecodeOptions> decode_options(const BenchSetup& setup) {
  if (setup.devices.decode == Decode::none) return std::nullopt;
  loading::DecodeOptions options;
  options.max_pixels = setup.options.max_pixels;
  options.image.allows_several = true;
  options.pins_memory = false;  // BatchSender has pinned memory of its own
  options.crop.kind = loading::CropPolicy::CropMode::full_size;
  if (!setup.options.crop) return options;
  const auto side = static_cast<std::uint32_t>(*setup.options.crop);
  options.crop.kind = loading::CropPolicy::CropMode::random;
  options.crop.size = {side, side};
  options.crop.flips = true;
  // The defaults of shardpack.RandomResizedCrop.
  options.crop.scale = {0.08, 1};
  options.crop.ratio = {3.0 / 4, 4.0 / 3};
  return options;
}

std::shared_ptr<loading::CpuBatchDecoder> make_loader_decoder(const BenchSetup& setup,
                                                              std::uint64_t batch_size) {
  const std::optional<loading::DecodeOptions> options = decode_options(setup);
  if (!options) return nullptr;
  const std::uint64_t memory_bytes = setup.loader_memory_bytes();
  return std::make_shared<loading::CpuBatchDecoder>(
      *options, batch_size,
      loading::CpuDecoderMemory{setup.processor, memory_bytes, setup.job.memory_bytes()});
}

unsigned threads_per_rank(unsigned threads, std::uint64_t ranks) {
  return static_cast<unsigned>(divide_up(threads, ranks));
}

LoaderPlan plan_loaders(const BenchSetup& setup, const loading::DatasetList& datasets,
                        std::uint64_t ranks, std::uint64_t built_index_bytes) {
  return LoaderPlanner(setup, datasets, ranks, built_index_bytes).plan();
}

}  // namespace shard
