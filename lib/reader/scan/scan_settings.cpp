// Fits the workers and rings of a scan to the memory budget and the limit on open files.
#include "reader/scan/scan_settings.h"

#include <algorithm>

#include "reader/scan/column_survey.h"

namespace shard {
namespace {

constexpr std::size_t queued_block_bytes = 1 << 20;
constexpr std::size_t remote_block_bytes = 8 << 20;
/// The blocks in flight over all workers, and the limits for one worker.
constexpr std::size_t total_slots = 64;
constexpr std::size_t min_slots = 4;
constexpr std::size_t max_slots = 16;
/// S3 sends about 90 MB/s on a connection, and a core verifies more than this many bring.
constexpr std::size_t remote_slots_per_thread = 8;
/// The memory that a decompressor or Arrow usually needs.
constexpr std::size_t decoder_bytes = 16 << 20;

std::size_t affordable_slots(const Job& job) {
  return job.memory_for(memory_share::read_buffers) / queued_block_bytes;
}

/// Each worker holds the index of its shard in memory. Returns at least 1.
std::uint64_t largest_index_bytes(const ShardSet& set) {
  const auto fullest = std::ranges::max_element(set.shards, {}, [](const ShardFile& shard) {
    return shard.recorded != nullptr ? shard.recorded->samples : 0;
  });
  if (fullest == set.shards.end() || fullest->recorded == nullptr) return 1;
  return 1 + file_status(fullest->index_path()).stamp.size;
}

}  // namespace

void ScanSettings::enlarge_rings(const Job& job) {
  block_bytes = queued_block_bytes;
  const std::size_t wanted =
      is_remote ? std::min(total_slots, remote_slots_per_thread * job.threads()) : total_slots;
  slots = std::clamp(std::min(wanted, affordable_slots(job)) / workers, min_slots, max_slots);
  // A store charges for each request, and answers it after tens of milliseconds.
  while (is_remote && block_bytes < remote_block_bytes &&
         2 * workers * slots * block_bytes <= job.memory_for(memory_share::read_buffers)) {
    block_bytes *= 2;
  }
}

std::size_t ScanSettings::spread_over_more_workers(const Job& job, const ShardSet& set) {
  if (!std::ranges::all_of(set.shards, &ShardType::is_uncompressed, &ShardFile::type))
    return workers;
  const std::size_t factor = std::max<std::size_t>(
      std::min({slots / min_slots, set.shards.size() / workers,
                job.memory_for(memory_share::indexes) / (workers * largest_index_bytes(set))}),
      1);
  slots /= factor;
  return workers * factor;
}

ScanSettings choose_scan_settings(const Job& job, EngineSelector& engines, const ShardSet& set,
                                  bool from_cache) {
  ScanSettings settings;
  settings.in_memory = std::ranges::all_of(set.shards, [](const ShardFile& shard) {
    const std::unique_ptr<ReadableFile> file = shard.open();
    return file->local() != nullptr && file->local()->lives_in_memory();
  });
  settings.is_remote = std::ranges::any_of(set.shards, is_url, &ShardFile::path);
  settings.bypass_cache = (!from_cache || settings.is_remote) && !settings.in_memory;
  settings.engine = &engines.choose(!settings.bypass_cache);
  settings.workers = std::min<std::size_t>(
      {job.threads(), set.shards.size(), descriptor_allowance(), affordable_slots(job) / min_slots,
       job.memory_for(memory_share::indexes) / largest_index_bytes(set)});
  if (!std::ranges::all_of(set.shards, &ShardType::is_uncompressed, &ShardFile::type)) {
    settings.workers = std::min<std::size_t>(
        {settings.workers, job.memory_for(memory_share::decompressors) / decoder_bytes,
         descriptor_allowance() / 4});
  }
  settings.workers = std::min(settings.workers, max_parquet_readers(job, set));
  settings.workers = std::max<std::size_t>(settings.workers, 1);
  if (settings.engine->overlaps()) settings.enlarge_rings(job);
  return settings;
}

OpenShard open_shard(const ScanSettings& settings, const ShardFile& shard, bool is_aligned) {
  OpenShard opened{shard.open()};
  const File* local = opened.file->local();
  if (local == nullptr || !settings.bypass_cache) return opened;
  opened.direct_refused = !is_aligned || shard.type.has_row_reader() || !local->bypass_cache();
  if (opened.direct_refused) local->evict_from_cache();
  return opened;
}

}  // namespace shard
