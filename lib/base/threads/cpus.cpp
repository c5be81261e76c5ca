// Counts the usable CPUs (affinity mask, cgroup quotas), and places memory on a NUMA node.
#include "base/threads/cpus.h"

#include <fmt/format.h>
#include <oneapi/tbb/info.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

#include "base/cgroup.h"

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
  for (const std::string& folder : cgroup_folders("cpu", root)) {
    if (const auto quota = quota_in(folder)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

unsigned usable_cpus() {
  const auto allowed = static_cast<unsigned>(tbb::info::default_concurrency());
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

std::vector<unsigned> parse_cpu_list(std::string_view list) {
  std::vector<unsigned> cpus;
  std::istringstream in{std::string(list)};
  for (unsigned first = 0; in >> first; in.ignore()) {
    unsigned last = first;
    if (in.peek() == '-') in.ignore() >> last;
    for (unsigned cpu = first; cpu <= last && cpu < CPU_SETSIZE; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

bool place_on_node(std::span<std::byte> pages, unsigned node) try {
  std::string list;
  std::ifstream(fmt::format("/sys/devices/system/node/node{}/cpulist", node)) >> list;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  for (const unsigned cpu : parse_cpu_list(list)) CPU_SET(cpu, &cpus);

  bool placed = false;
  std::jthread toucher([&] {  // a new thread, so that the caller keeps its affinity
    placed = sched_setaffinity(0, sizeof cpus, &cpus) == 0;
    if (placed) std::ranges::fill(pages, std::byte{0});
  });
  toucher.join();
  return placed;
} catch (const std::system_error&) {
  return false;  // the process may start no thread
}

}  // namespace shard
