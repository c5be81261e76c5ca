// LoaderCore: the datasets, options, memory, counters and decoder that all epochs of a job share.
// The Loaders of Python, of the C++ API and of shardbench are built on it.
#pragma once

#include "loader/batch_decoder.h"
#include "loader/bucket_sampler.h"
#include "loader/chunk_reader.h"
#include "loader/dataset_list.h"

namespace shard::loading {

struct LoaderCoreOptions {
  SamplerOptions sampler;               ///< If `window_samples` is 0, a window is about 64 MiB.
  std::optional<DecodeOptions> decode;  ///< If unset, nothing is decoded.
  /// Used in place of the CPU's decoder. It gets every sample, even if `decode` is unset. Only
  /// its maker knows what memory it takes, so `prefetch` is then not lowered.
  std::shared_ptr<BatchDecoder> decoder;
  ReadOptions read;
  bool parses_labels = false;     ///< Parses `cls`, as a position in DatasetList::classes().
  bool replaces_corrupt = false;  ///< Substitutes other samples instead of throwing.
  bool keeps_corrupt = false;     ///< Leaves corrupt samples in their batch, each with its fault().
  /// The fraction of a rank's samples that an epoch may replace. If unset, 10% or 100 samples,
  /// whichever is more, but at most half.
  std::optional<double> max_replaced;
  std::uint64_t memory_bytes = 0;  ///< 0 means three quarters of what the process may use.
  unsigned threads = 0;            ///< For decoding. 0 means all usable CPUs.
  std::size_t prefetch = 2;        ///< In batches. Lowered to fit the memory.
  double timeout_seconds = 300;

  [[nodiscard]] bool has_buckets() const { return decode && !decode->crop.bucket_sizes.empty(); }
};

/// How many samples are about 64 MiB.
std::uint64_t default_window_samples(const DatasetList& datasets);

/// The machine's memory, or the cgroup's limit if that is less.
std::uint64_t usable_memory_bytes();

struct LoaderCounters {
  std::atomic<std::uint64_t> padded = 0;
  std::atomic<std::uint64_t> dropped = 0;  ///< By all ranks, in the epochs that have ended.
  std::atomic<std::uint64_t> replaced = 0;
  /// How long the caller waited for each stage.
  std::atomic<double> read_seconds = 0;
  std::atomic<double> decode_seconds = 0;
};

/// Thread-safe.
class LoaderCore {
 public:
  /// Throws Error. With buckets, it reads every index.
  LoaderCore(DatasetList datasets, LoaderCoreOptions options);

  [[nodiscard]] const DatasetList& datasets() const { return datasets_; }
  [[nodiscard]] const LoaderCoreOptions& options() const { return options_; }
  /// Of a whole epoch. The same for every rank and epoch.
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  [[nodiscard]] const BucketTable& buckets() const { return buckets_; }
  /// The sampler must not outlive the loader. Throws Error if `earlier` is impossible.
  [[nodiscard]] std::unique_ptr<Sampler> make_sampler(std::uint64_t epoch,
                                                      std::span<const EarlierSteps> earlier) const;

  /// Null if nothing is decoded.
  [[nodiscard]] BatchDecoder* decoder() const { return decoder_.get(); }
  [[nodiscard]] const std::shared_ptr<ReadResources>& reads() const { return reads_; }

  LoaderCounters counters;

 private:
  DatasetList datasets_;
  LoaderCoreOptions options_;
  BucketTable buckets_;
  std::uint64_t steps_ = 0;
  std::shared_ptr<ReadResources> reads_;
  std::shared_ptr<BatchDecoder> decoder_;
};

}  // namespace shard::loading
