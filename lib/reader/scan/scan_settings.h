// ScanSettings: the engine, workers and buffers with which a set of shards is scanned.
#pragma once

#include "io/engine/engine_selector.h"
#include "reader/locate/locate.h"

namespace shard {

/// Each worker reads one shard at a time, through a ring of `slots` blocks.
struct ScanSettings {
  Engine* engine = nullptr;
  bool in_memory = false;  ///< The shards are on tmpfs.
  bool bypass_cache = false;
  std::size_t workers = 1;
  std::size_t slots = 1;
  /// Small enough by default to be verified while the block is still in the core's own cache.
  std::size_t block_bytes = 256 << 10;
  bool is_remote = false;  ///< Some of the shards are in a store.

  /// Enlarges the rings, so that blocks can be in flight from a disk or to a GPU.
  void enlarge_rings(const Job& job);
  /// For a store: divides the rings' memory among more workers than the job has threads, and
  /// returns their number. `workers` stays as it is.
  std::size_t spread_over_more_workers(const Job& job, const ShardSet& set);
};

/// Unless `from_cache`, shards on a disk are read from the disk and not from the page cache.
ScanSettings choose_scan_settings(const Job& job, EngineSelector& engines, const ShardSet& set,
                                  bool from_cache);

struct OpenShard {
  std::unique_ptr<ReadableFile> file;
  bool direct_refused = false;  ///< Direct I/O was not possible, so cached pages were evicted.
};

/// Opens a shard for direct I/O if the settings ask for it and the reads are aligned. Throws Error.
OpenShard open_shard(const ScanSettings& settings, const ShardFile& shard, bool is_aligned = true);

}  // namespace shard
