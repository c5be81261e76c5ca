// LoaderPlan: the settings of every rank's Loader, which are Python's as far as the limits allow.
#pragma once

#include "jobs/bench/setup.h"
#include "loader/loader_core.h"

namespace shard {

inline constexpr std::uint64_t max_emulated_ranks = 256;

struct LoaderPlan {
  loading::LoaderCoreOptions wanted;   ///< Whatever the limits on memory and open files.
  loading::LoaderCoreOptions options;  ///< For rank 0, without its threads, engines and decoder.
  std::uint64_t wanted_bytes = 0;      ///< The --memory that `wanted` needs, for all ranks.
  std::uint64_t least_bytes = 0;       ///< The --memory that `options` needs.
  std::uint64_t pixel_bytes = 0;  ///< What that leaves for the images that one rank is decoding.
  bool fits = false;

  [[nodiscard]] std::uint64_t ranks() const { return options.sampler.world_size; }
};

/// `keep`, as in Python by default, unless that would leave some rank with an empty batch.
Remainder remainder_for(std::uint64_t samples, std::uint64_t ranks, std::uint64_t batch);

/// How to decode for this replay, if it decodes.
std::optional<loading::DecodeOptions> decode_options(const BenchSetup& setup);

/// The decoder that a Loader would make, within the replay's memory. Null if nothing is decoded.
std::shared_ptr<loading::CpuBatchDecoder> make_loader_decoder(const BenchSetup& setup,
                                                              std::uint64_t batch_size);

/// How many of `threads` decode for each of `ranks`.
unsigned threads_per_rank(unsigned threads, std::uint64_t ranks);

/// To fit, it lowers the shuffle buffer, then the prefetching, then the batch size, and last gives
/// up shuffling. `datasets` must have samples.
LoaderPlan plan_loaders(const BenchSetup& setup, const loading::DatasetList& datasets,
                        std::uint64_t ranks, std::uint64_t built_index_bytes);

}  // namespace shard
