// BenchSetup and RunHistory: what is fixed before a replay's first run, and what its runs add up.
#pragma once

#include <algorithm>

#include "jobs/bench/decode_set.h"
#include "jobs/bench/feed/sample_decoder.h"
#include "jobs/bench/run/fault_tracker.h"
#include "jobs/bench/workload.h"

namespace shard {

/// The GPUs, decoder and read path that a replay uses, and why it does without any of them.
struct DeviceConfig {
  std::vector<gpu::Gpu> gpus;
  std::string why_no_gpu;
  std::string gpu_versions;

  Decode decode = Decode::none;
  std::string why_no_decoding;
  /// DeviceOptions::gpu_share. It is 1 if a GPU has no JPEG units, where the default would never
  /// use nvJPEG.
  std::optional<double> gpu_share;
  bool watches_for_images = false;  ///< Decoding is off, on the guess that there are no images.

  std::unique_ptr<gpu::DirectStorage> direct;

  /// What was asked for and cannot be measured. Any gap rules out the verdict `pass`.
  std::vector<std::string> gaps;
};

/// What is asked for but unavailable becomes a gap or, if there is no demand, an Error.
/// `cufile_refusal` is empty unless cuFile has been tried already.
DeviceConfig choose_devices(const ReplayOptions& options, const Workload& workload,
                            const ShardSet& set, const DecodeSet& decode_set,
                            const std::string& cufile_refusal);

struct BenchSetup {
  Job& job;
  const ReplayOptions& options;
  const Workload& workload;
  const ShardSet& set;
  ScanSettings scan;
  DeviceConfig devices;
  std::shared_ptr<image::ImageProcessor> processor;  ///< Shared by all Loaders.

  /// Whether samples come from Loaders, and not from block rings or cuFile.
  [[nodiscard]] bool wants_loaders() const {
    return !devices.direct && (devices.decode != Decode::none || workload.gpus() > 0);
  }
  /// For all Loaders together.
  [[nodiscard]] std::uint64_t loader_memory_bytes() const;

  /// How many block rings, one for each reader, a run at full speed has.
  [[nodiscard]] std::size_t rings(const Tuning& tuning) const {
    return round_up(std::min<std::size_t>(scan.workers, tuning.threads),
                    std::max<std::size_t>(devices.gpus.size(), 1));
  }
  /// Whether the memory budget and the limit on open files allow that many rings.
  [[nodiscard]] bool fits(std::size_t ring_count, const Tuning& tuning) const {
    return ring_count * tuning.depth * tuning.block_bytes <= job.memory_bytes() &&
           ring_count <= std::max<std::size_t>(descriptor_allowance(), devices.gpus.size());
  }
};

class LoaderFeed;

/// Workers update all but `next_shard` concurrently.
struct RunHistory {
  FaultTracker faults;
  DecodeCounts decoded;
  std::atomic<bool> direct_refused = false;  ///< A file system refused O_DIRECT.
  std::atomic<bool> met_undecoded_image = false;
  std::size_t next_shard = 0;  ///< Each run continues where the last stopped, on unread data.
  LoaderFeed* feed = nullptr;  ///< Null unless the setup wants Loaders.

  /// Whether Loaders feed the runs that have all stages.
  [[nodiscard]] bool has_loaders() const;
};

}  // namespace shard
