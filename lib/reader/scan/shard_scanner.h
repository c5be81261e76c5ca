#pragma once

#include "io/engine/engine_selector.h"
#include "reader/scan/shard_verifier.h"

namespace shard {

/// How a set of shards is read: by several lanes, each with one shard and one ring at a time.
struct ScanSettings {
  Engine* engine = nullptr;
  bool in_memory = false;  ///< The shards are on tmpfs.
  bool bypass_cache = false;
  std::size_t lanes = 1;
  std::size_t slots = 1;
  std::size_t block_bytes = 0;

  /// Gives each ring room for blocks in flight: from a device, or to one.
  void deepen(const Job& job);
};

/// Unless `from_cache`, data on a disk is read from the disk, not from a cached copy.
ScanSettings choose_scan_settings(const Job& job, EngineSelector& engines, const ShardSet& set,
                                  bool from_cache);

struct OpenShard {
  File file;
  bool direct_refused = false;  ///< So its cached pages were evicted instead.
};

/// Throws Error.
OpenShard open_shard(const ScanSettings& shape, const ShardFile& shard);

struct ScanResult {
  SampleCounts counts;
  ParseResult plain;
  StreamEnd end;
};

/// Reads a shard through `ring` and verifies it in place. For a consumer that sees damaged
/// samples, it reads on after a damaged frame. Throws Error.
ScanResult scan_shard(Job& job, const ScanSettings& shape, const BlockRing& ring,
                      const ShardFile& shard, FindingLog& findings, const SampleConsumer& consumer);

/// Reads a shard's start, until `is_enough` says so of the bytes read. Faults are passed over, for
/// a full reading to report. Returns how many of the file's bytes that took. Throws Error.
std::uint64_t scan_shard_until(const Job& job, const ScanSettings& shape, const ShardFile& shard,
                               const SampleConsumer& consumer,
                               const std::function<bool(std::uint64_t)>& is_enough);

}  // namespace shard
