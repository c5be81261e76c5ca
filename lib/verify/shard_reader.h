#pragma once

#include "io/block_reader.h"
#include "io/engines.h"
#include "verify/shard_verifier.h"

namespace shard {

/// How a set of shards is read: by several lanes, each with one shard and one ring at a time.
struct ReadShape {
  Engine* engine = nullptr;
  bool in_memory = false;  ///< The shards are on tmpfs.
  bool bypass_cache = false;
  std::size_t lanes = 1;
  std::size_t slots = 1;
  std::size_t block_bytes = 0;
};

/// Unless `from_cache`, data on a disk is read from the disk, not from a cached copy. With `tapped`
/// the ring is deep enough for a BlockTap to work on one block while the next is read.
ReadShape shape_reads(const Job& job, Engines& engines, const ShardSet& set, bool from_cache,
                      bool tapped = false);

/// A second consumer of each block, which may go on reading it in the background.
class BlockTap {
 public:
  virtual ~BlockTap() = default;
  virtual void begin(const BlockReader::Block& block) = 0;
  /// Returns once nothing reads that slot any more.
  virtual void wait(std::size_t slot) = 0;
};

struct ReadTotals {
  SampleCounts samples;
  std::uint64_t bytes = 0;
  double read_seconds = 0;
  double verify_seconds = 0;
  double tap_seconds = 0;
  bool direct_refused = false;

  ReadTotals& operator+=(const ReadTotals& other);
};

/// Reads a shard through `ring` and verifies it in place. `tap` may be null. Throws Error.
ReadTotals read_shard(Job& job, const ReadShape& shape, const BlockRing& ring,
                      const ShardFile& shard, FindingLog& findings, const Consumer& consumer,
                      BlockTap* tap = nullptr);

}  // namespace shard
