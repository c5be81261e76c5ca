// Prefetcher: gathers the samples of a rank's steps, and reads the next window meanwhile.
#pragma once

#include "loader/loader_core.h"

namespace shard::loading {

/// Where a loop over an epoch begins, and which steps it takes.
struct EpochStart {
  std::uint64_t number = 0;
  std::uint64_t step = 0;  ///< Counted from the end of `earlier`.
  std::vector<EarlierSteps> earlier;
  /// Takes only every so many steps, and reads only their samples, so that workers can share a
  /// rank.
  std::uint64_t stride = 1;
};

/// Use from one thread. No call waits, so a sample's chunk may not have been read yet.
class Prefetcher {
 public:
  /// `loader` and `sampler` must outlive the prefetcher.
  Prefetcher(const LoaderCore& loader, const Sampler& sampler, const EpochStart& start);

  /// The samples of a step, with its padding last. Call it for each of the loop's steps in turn.
  std::vector<SampleRef> take(std::uint64_t step);
  /// Any sample, as a repeat.
  SampleRef fetch(std::uint64_t number);

 private:
  struct PoolQueue {
    std::uint64_t next = 0;  ///< The position in the pool's sequence up to which reads have begun.
    std::map<std::uint64_t, std::vector<SampleRef>> by_step;
    std::shared_future<void> last_read;
  };
  struct WantedSample {
    std::size_t shard = 0;
    std::uint64_t sample = 0;
    std::uint32_t slot = 0;  ///< In the window's delivery order.
  };

  void begin_window(std::size_t pool);
  /// Starts reading the first samples of `wanted` as one chunk, and returns how many they are.
  std::size_t begin_chunk(std::span<const WantedSample> wanted, std::optional<std::size_t> stream,
                          std::uint32_t repeat, std::span<SampleRef> slots);

  const LoaderCore& loader_;
  const Sampler& sampler_;
  EpochStart start_;
  bool has_spare_memory_;
  std::vector<PoolQueue> pools_;
  ChunkReaders readers_;
};

}  // namespace shard::loading
