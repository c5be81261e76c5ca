#pragma once

#include <shard/finding.h>
#include <shard/runtime.h>

#include <string>
#include <vector>

namespace shard {

enum class Device : std::uint8_t { automatic, cuda, host };

enum class Cache : std::uint8_t { cold, warm, unknown };

struct ReplayOptions {
  std::vector<std::string> inputs;  ///< As for check().
  Device device = Device::automatic;
  bool warm = false;  ///< Load the page cache first and read from it, instead of bypassing it.
};

struct Stage {
  std::string name;  ///< `read`, `verify` or `gpu_copy`.
  bool measured = false;
  double seconds = 0;  ///< How long a reading thread spent in this stage, on average.
  std::string detail;  ///< How the stage ran, or why it did not.
};

struct ReplayResult {
  std::uint64_t shards = 0;
  std::uint64_t samples = 0;          ///< Delivered intact.
  std::uint64_t corrupt_samples = 0;  ///< Damaged, or recorded but not there.
  std::uint64_t bytes = 0;
  double seconds = 0;

  Cache cache = Cache::unknown;     ///< As observed, whatever was asked for.
  std::uint64_t storage_bytes = 0;  ///< What the kernel fetched from block devices meanwhile.
  Device device = Device::host;     ///< Where the data ended up. Never `automatic`.
  bool verified = false;            ///< Whether every shard had checksums to compare with.
  std::vector<Stage> stages;
  Findings findings;

  [[nodiscard]] bool ok() const { return findings.count(Severity::error) == 0; }
};

/// Reads every shard once as a training job would, verifies it, and times that. Throws Error.
ReplayResult replay(const ReplayOptions& options, const Runtime& runtime = {});

}  // namespace shard
