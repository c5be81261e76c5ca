#pragma once

#include "gpu/gpu.h"
#include "jobs/bench/decode_set.h"
#include "jobs/bench/workload.h"

namespace shard {

/// The way that samples take on this node, and where that is not the way that was asked for.
struct DeviceConfig {
  std::vector<gpu::Gpu> gpus;
  std::string why_no_gpu;
  std::string gpu_versions;

  Decode decode = Decode::none;
  std::string why_no_decoding;
  bool watches_for_images = false;  ///< Decoding is off on the guess that there are none.

  std::unique_ptr<gpu::DirectStorage> direct;

  /// What was asked for and cannot be measured. Each keeps the verdict from `pass`.
  std::vector<std::string> gaps;
};

/// Settles `automatic`, whatever the data turns out to hold.
Decode wanted_decoding(const ReplayOptions& options, const Workload& workload);

/// Throws Error for what cannot be had, unless there is a verdict to tell of it.
DeviceConfig choose_devices(const ReplayOptions& options, const Workload& workload,
                            const ShardSet& set, const DecodeSet& excerpt);

}  // namespace shard
