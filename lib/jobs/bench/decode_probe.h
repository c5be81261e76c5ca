// probe_decoding(): times the Loaders' decoders alone, on samples in memory.
#pragma once

#include "jobs/bench/probes.h"

namespace shard {

/// `threads` are those of all ranks together. Throws Error.
DecodeRate probe_decoding(const BenchSetup& setup, const LoaderFeed& feed, DecodeCounts& counts,
                          unsigned threads, std::span<const HeldSample> samples);

}  // namespace shard
