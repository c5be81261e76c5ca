// Describes the node from /proc, uname(), stat() and getrusage().
#include "jobs/bench/node.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "base/threads/cpus.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "io/store/store.h"

namespace shard {
namespace {

std::string cpu_model() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

/// Lists the file systems that hold the shards, such as `ext4 on /dev/nvme0n1`.
std::string storage_of(const ShardSet& set) {
  std::set<std::string> devices;
  std::set<std::string> stores;
  for (const ShardFile& shard : set.shards) {
    if (const std::optional<Url> url = Url::parse(shard.path))
      stores.insert(store_of(*url).describe());
    struct stat status{};
    if (stat(shard.path.c_str(), &status) != 0) continue;
    devices.insert(fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev)));
  }
  std::vector<std::string> found(stores.begin(), stores.end());
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // The third word is the device. The type and the source follow a lone dash.
    std::string word;
    std::string type;
    std::string source;
    std::istringstream words(line);
    if (!(words >> word >> word >> word) || devices.erase(word) == 0) continue;
    while (words >> word && word != "-") {
    }
    words >> type >> source;
    found.push_back(type == source ? type : fmt::format("{} on {}", type, source));
  }
  return found.empty() ? "unknown" : listed(found);
}

/// Network and FUSE file systems have device numbers of major 0, and their reads go uncounted.
bool is_on_block_device(const ShardFile& shard) {
  struct stat status{};
  return stat(shard.path.c_str(), &status) == 0 && major(status.st_dev) != 0;
}

}  // namespace

Node describe_node(const ShardSet& set, const DeviceConfig& devices) {
  utsname system{};
  uname(&system);
  Node node{
      .host = static_cast<const char*>(system.nodename),
      .cpu = cpu_model(),
      .cpus = usable_cpus(),
      .memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
      .storage = storage_of(set),
      .versions = {fmt::format("shardbench {}", version()),
                   fmt::format("Linux {}", static_cast<const char*>(system.release)),
                   image::codec_versions()}};
  for (const gpu::Gpu& gpu : devices.gpus) {
    node.gpus.push_back(
        fmt::format("{}, {}{}", gpu.name, byte_size(gpu.memory_bytes),
                    gpu.numa_node ? fmt::format(", NUMA node {}", *gpu.numa_node) : ""));
  }
  if (!devices.gpus.empty()) node.versions.push_back(devices.gpu_versions);
  return node;
}

std::string fingerprint(const ShardSet& set) {
  std::vector<std::string> lines;
  lines.reserve(set.shards.size());
  for (const ShardFile& shard : set.shards) {
    const ShardEntry* entry = shard.recorded;
    lines.push_back(fmt::format("{} {} {}", shard.path.filename().native(), shard.bytes,
                                entry != nullptr ? fmt::format("{:08x}", entry->crc) : "-"));
  }
  std::ranges::sort(lines);
  std::uint64_t hash = 0;
  for (const std::string& line : lines) hash = hash64(line, hash);
  return fmt::format("{:016x}", hash);
}

std::uint64_t storage_bytes_read() {
  constexpr std::uint64_t sector_bytes = 512;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_inblock) * sector_bytes;
}

Cache classify_cache(const ShardSet& set, bool in_memory, std::uint64_t bytes,
                     std::uint64_t storage_bytes) {
  if (bytes == 0) return Cache::unknown;
  if (in_memory) return Cache::warm;
  const double share = static_cast<double>(storage_bytes) / static_cast<double>(bytes);
  if (share >= 0.95) return Cache::cold;
  const bool counted = std::ranges::all_of(set.shards, is_on_block_device);
  return counted && share <= 0.05 ? Cache::warm : Cache::unknown;
}

}  // namespace shard
