// Places memory on a NUMA node, by touching it first from a CPU of that node.
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/threads/cpus.h"

namespace shard {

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

bool place_on_node(std::span<std::byte> pages, unsigned node) {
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
}

}  // namespace shard
