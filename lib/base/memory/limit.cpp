// Reads the cgroups' memory limits, and derives the default budget from them.
#include "base/memory/limit.h"

#include <shard/runtime.h>

#include <algorithm>
#include <fstream>

#include "base/cgroup.h"

namespace shard {

std::optional<std::uint64_t> memory_limit(const std::string& root) {
  // For no limit, v2 writes `max`, and v1 a number near 2^63.
  constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;
  std::uint64_t least = unlimited;
  for (const std::string& folder : cgroup_folders("memory", root)) {
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream(folder + name) >> bytes)
        least = std::min(least, bytes);
    }
  }
  return least < unlimited ? std::optional(least) : std::nullopt;
}

std::uint64_t default_memory_bytes() {
  constexpr std::uint64_t least = 32 << 20;
  constexpr std::uint64_t most = 1 << 30;
  // The other half is for what comes on top of the budget, and for dirty pages, which count too.
  return std::clamp(memory_limit().value_or(2 * most) / 2, least, most);
}

}  // namespace shard
