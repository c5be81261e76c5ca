// Counts the usable CPUs, from the affinity mask and the quotas of the cgroups.
#include "base/threads/cpus.h"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <fstream>

namespace shard {
namespace {

/// v2 keeps `quota period` in one file, v1 in two. No limit reads `max` or `-1`.
std::optional<unsigned> quota_in(const std::string& folder) {
  long long quota = 0;
  long long period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

}  // namespace

std::optional<unsigned> cgroup_cpu_quota(const std::string& root) {
  std::optional<unsigned> least;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // Each line is ID:CONTROLLERS:PATH, with no controllers named for v2.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container often sees its own group at the top of the mount, so every ancestor is tried.
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      if (const auto quota = quota_in(mount + path)) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  return least;
}

unsigned usable_cpus() {
  const auto allowed = static_cast<unsigned>(tbb::info::default_concurrency());
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

}  // namespace shard
