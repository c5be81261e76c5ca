#pragma once

#include "verify/walk.h"

namespace shard {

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

  /// Null if the shard has none that can be used.
  [[nodiscard]] const Index* index() const { return index_ ? &*index_ : nullptr; }
  /// The samples that have ended. Without an index, finish() may yet disown them.
  [[nodiscard]] SampleCounts so_far() const { return walk_->so_far(); }
  /// Whether to stop here would hide a fault, or leave those samples unproven.
  [[nodiscard]] bool is_in_doubt() const;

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
