// Each stage alone, at full speed. The stages after reading work on data in memory.
#pragma once

#include "jobs/bench/bench_context.h"

namespace shard {

/// Stored bytes go with the work far more closely than samples do, so an excerpt's rate in them
/// carries over to a dataset whose samples are larger or smaller on average.
struct DecodeRate {
  double stored_bytes_per_second = 0;
  double decoded_bytes_per_second = 0;
};

/// What storing the images with a shorter side of `side` would change.
struct Shrinkage {
  static constexpr std::uint32_t side = 256;

  double stored_share = 1;
  std::optional<double> decode_gain;
};

/// In bytes per second.
struct Probes {
  double read = 0;
  std::optional<double> verify;
  std::optional<DecodeRate> decode;
  std::optional<double> link;  ///< To all GPUs at once.
};

/// Throws Error.
Probes probe_stages(BenchContext& context);

/// Re-encodes the excerpt and times that. Nothing if it has no image to shrink.
std::optional<Shrinkage> probe_shrinking(BenchContext& context, const Probes& probes);

}  // namespace shard
