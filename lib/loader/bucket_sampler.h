// The sampler for aspect-ratio buckets, in which all samples of a batch are from one bucket.
//
// Every rank works through the order that a single rank would have, and gathers each bucket's next
// samples into batches. The batches are numbered as they fill up, and each rank takes an equal run
// of them. So a rank still reads its shards nearly in sequence.
#pragma once

#include "loader/sampler.h"

namespace shard::loading {

/// The bucket of every sample, in the numbering of the pools' shards.
struct BucketTable {
  std::size_t buckets = 0;
  std::vector<std::uint16_t> of_sample;

  [[nodiscard]] std::vector<std::uint64_t> count_samples() const;
};

/// The steps of a whole epoch. Throws Error as require_usable() does.
std::uint64_t count_bucket_steps(const std::vector<SamplePool>& pools, const BucketTable& table,
                                 const SamplerOptions& options);

/// Takes time linear in the samples of all ranks. `pools` and `table` must outlive the sampler.
/// Throws Error if `earlier` is impossible.
std::unique_ptr<Sampler> make_bucket_sampler(const std::vector<SamplePool>& pools,
                                             const BucketTable& table,
                                             const SamplerOptions& options, std::uint64_t epoch,
                                             std::span<const EarlierSteps> earlier = {});

}  // namespace shard::loading
