#pragma once

#include "verify/walk.h"

namespace shard {

struct SampleCounts {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;  ///< There, but faulty or impossible to vouch for.
  std::uint64_t lost = 0;     ///< On record, but not there.

  SampleCounts& operator+=(const SampleCounts& other) {
    intact += other.intact;
    damaged += other.damaged;
    lost += other.lost;
    return *this;
  }
};

/// Throws Error if `start`, the first bytes of a shard on no record, show it to be compressed.
void require_uncompressed(const ShardFile& shard, Bytes start);

/// Verifies one shard against all that is on record for it: its index, else its manifest entry,
/// else only the rules of tar and WebDataset. The arguments must outlive it.
class ShardVerifier {
 public:
  ShardVerifier(const ShardFile& shard, FindingLog& findings, const Consumer& consumer);

  /// Every call but the last must bring whole tar blocks. Throws Error for a compressed shard.
  void feed(Bytes bytes);
  SampleCounts finish();

 private:
  void load_own_index();
  SampleCounts compare_with_record(const WalkResult& walked, const ShardEntry& recorded);

  const ShardFile& shard_;
  FindingLog& findings_;
  FindingLog symptoms_;  ///< Held back until the whole shard may show their one cause.
  std::optional<Index> index_;
  std::unique_ptr<Walk> walk_;
  bool started_ = false;
};

}  // namespace shard
