// Fills in the loader's default options, and chooses its sampler and decoder.
#include "loader/loader_core.h"

#include <unistd.h>

#include <algorithm>

#include "base/memory/limit.h"
#include "base/threads/cpus.h"
#include "loader/buckets.h"
#include "loader/cpu_decoder.h"
#include "loader/memory_plan.h"

namespace shard::loading {
namespace {

constexpr std::uint64_t default_window_bytes = 64 << 20;
constexpr std::uint64_t max_default_window_samples = 1 << 16;

/// The mean size of an epoch's samples, and at least 1.
std::uint64_t mean_sample_bytes(const DatasetList& datasets) {
  __uint128_t total = 0;
  for (std::size_t i = 0; i < datasets.catalogs().size(); ++i) {
    const Catalog& catalog = *datasets.catalogs()[i];
    __uint128_t bytes = 0;
    for (const ShardEntry& shard : catalog.manifest().shards) bytes += shard.uncompressed_bytes;
    total += bytes * datasets.draws(i) / std::max<std::uint64_t>(catalog.manifest().samples(), 1);
  }
  return static_cast<std::uint64_t>(total / std::max<std::uint64_t>(datasets.samples(), 1)) + 1;
}

/// In a shuffled epoch, a cache of half the dataset's size serves only 15% of the reads.
bool exceeds_cache(const DatasetList& datasets, const SamplerOptions& sampler) {
  std::uint64_t bytes = 0;
  for (const std::shared_ptr<const Catalog>& catalog : datasets.catalogs()) {
    for (const ShardEntry& shard : catalog->manifest().shards) bytes += shard.bytes;
  }
  // Without shuffling, a rank reads the same share in every epoch.
  return bytes / (sampler.shuffle ? 1 : sampler.world_size) > 2 * usable_memory_bytes();
}

/// glibc hands each image's planes back to the kernel, and faulting them in again made decoding a
/// quarter slower. It stops that for blocks up to the size of the largest that has been freed.
/// Unlike mallopt(), this leaves the program's own settings alone.
void keep_freed_planes() {
  constexpr std::size_t bytes = 4 << 20;
  void* volatile block = ::operator new(bytes);
  ::operator delete(block);
}

LoaderCoreOptions with_defaults(LoaderCoreOptions options, const DatasetList& datasets) {
  if (options.threads == 0) options.threads = usable_cpus();
  if (options.sampler.window_samples == 0)
    options.sampler.window_samples = default_window_samples(datasets);
  if (options.memory_bytes == 0) options.memory_bytes = usable_memory_bytes() / 4 * 3;
  if (!options.decoder) options.prefetch = affordable_prefetch(datasets, options);
  return options;
}

/// Null if none is wanted, or if all datasets are local.
std::shared_ptr<BlockCache> open_block_cache(const DatasetList& datasets,
                                             const ReadOptions& options) {
  if (options.cache_folder.empty()) return nullptr;
  std::set<std::uint64_t> tags;
  for (const std::shared_ptr<const Catalog>& catalog : datasets.catalogs()) {
    if (!catalog->is_remote()) continue;
    for (std::size_t i = 0; i < catalog->manifest().shards.size(); ++i)
      tags.insert(cache_tag(catalog->shard(i)));
  }
  if (tags.empty()) return nullptr;
  return std::make_shared<BlockCache>(options.cache_folder, options.cache_bytes, std::move(tags));
}

}  // namespace

std::uint64_t default_window_samples(const DatasetList& datasets) {
  return std::clamp<std::uint64_t>(default_window_bytes / mean_sample_bytes(datasets), 1,
                                   max_default_window_samples);
}

std::uint64_t usable_memory_bytes() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, memory_limit().value_or(physical));
}

LoaderCore::LoaderCore(DatasetList datasets, LoaderCoreOptions options)
    : datasets_(std::move(datasets)), options_(with_defaults(std::move(options), datasets_)) {
  const SamplerOptions& sampler = options_.sampler;
  const std::optional<DecodeOptions>& decode = options_.decode;
  if (options_.has_buckets()) {
    buckets_ = assign_buckets(datasets_, decode->crop.bucket_sizes, decode->image);
    steps_ = count_bucket_steps(datasets_.pools(), buckets_, sampler);
  } else {
    steps_ = count_steps(datasets_.samples(), sampler);
  }
  reads_ = std::make_shared<ReadResources>(
      options_.read,
      mean_sample_bytes(datasets_) * std::min(sampler.window_samples, datasets_.samples()),
      exceeds_cache(datasets_, sampler));
  reads_->cache = open_block_cache(datasets_, options_.read);
  decoder_ = options_.decoder;
  if (decode) keep_freed_planes();
  if (decoder_ || !decode) return;
  // A GPU's memory is taken at the start, so a small dataset should not reserve full batches.
  const bool is_padded = sampler.remainder == Remainder::pad;
  const BatchLimits limits{
      .batch_size = is_padded
                        ? sampler.batch_size
                        : std::clamp<std::uint64_t>(datasets_.samples(), 1, sampler.batch_size),
      .queued_batches = std::min<std::uint64_t>(options_.prefetch, steps_) + 1,
      .has_labels = options_.parses_labels,
      .pixel_bytes = pixel_memory_bytes(datasets_, options_),
      .memory_bytes = options_.memory_bytes};
  decoder_ =
      decode->device ? make_cuda_decoder(*decode, limits) : make_cpu_decoder(*decode, limits);
}

std::unique_ptr<Sampler> LoaderCore::make_sampler(std::uint64_t epoch,
                                                  std::span<const EarlierSteps> earlier) const {
  return options_.has_buckets()
             ? make_bucket_sampler(datasets_.pools(), buckets_, options_.sampler, epoch, earlier)
             : make_share_sampler(datasets_.pools(), options_.sampler, epoch, earlier);
}

}  // namespace shard::loading
