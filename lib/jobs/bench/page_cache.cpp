#include "jobs/bench/page_cache.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/memory/buffer.h"

namespace shard {
namespace {

/// Network and FUSE file systems have device numbers of major 0, and their reads go uncounted.
bool is_on_block_device(const ShardFile& shard) {
  struct stat status{};
  return stat(shard.path.c_str(), &status) == 0 && major(status.st_dev) != 0;
}

}  // namespace

std::uint64_t storage_bytes_read() {
  constexpr std::uint64_t sector_bytes = 512;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_inblock) * sector_bytes;
}

void warm_cache(Job& job, const ShardSet& set) {
  job.begin_step("warming", set.bytes);
  WorkCounter tickets(set.shards.size());
  job.run_workers(job.threads(), [&] {
    const Buffer buffer(64 * page_bytes);
    while (const auto number = tickets.next()) {
      const std::unique_ptr<ReadableFile> file = set.shards[*number].open();
      std::uint64_t offset = 0;
      while (const std::size_t count = file->read_some(offset, buffer.span())) {
        job.checkpoint();
        job.advance(0, count);
        offset += count;
      }
    }
  });
}

Cache judge_cache(const ShardSet& set, bool in_memory, std::uint64_t bytes,
                  std::uint64_t storage_bytes) {
  if (bytes == 0) return Cache::unknown;
  if (in_memory) return Cache::warm;
  const double share = static_cast<double>(storage_bytes) / static_cast<double>(bytes);
  if (share >= 0.95) return Cache::cold;
  const bool counted = std::ranges::all_of(set.shards, is_on_block_device);
  return counted && share <= 0.05 ? Cache::warm : Cache::unknown;
}

}  // namespace shard
