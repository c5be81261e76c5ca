// The way to the GPU. gpu.cpp implements it on the CUDA runtime, and absent.cpp for builds without.
#pragma once

#include <memory>
#include <string>

#include "io/block_reader.h"

namespace shard {

struct GpuStatus {
  bool usable = false;
  std::string description;  ///< The device's name, or why there is none.
};

/// Looks for the first visible device. Safe to call without a driver.
GpuStatus find_gpu();

/// Pins a ring and copies its blocks to device memory in the background. For one thread at a time.
/// Every call may throw Error. Destruction waits for the copies, so the ring must outlive it.
class Uploader {
 public:
  virtual ~Uploader() = default;
  /// The block's slot must stay untouched until wait() has returned for it.
  virtual void upload(const BlockReader::Block& block) = 0;
  virtual void wait(std::size_t slot) = 0;
};

/// Only after find_gpu() has found a usable device.
std::unique_ptr<Uploader> make_uploader(const BlockRing& ring);

}  // namespace shard
