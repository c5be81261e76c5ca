#pragma once

#include "verify/plain_stream.h"
#include "verify/walk.h"

namespace shard {

/// Verifies one shard against all that is on record for it: its index, else its manifest entry,
/// else only the rules of its format. The arguments must outlive it.
class ShardVerifier {
 public:
  explicit ShardVerifier(const WalkContext& context);

  /// Takes the blocks of a PlainStream.
  void feed(Bytes bytes);
  SampleCounts finish(const StreamEnd& end);

  /// After finish().
  [[nodiscard]] const WalkResult& walked() const { return walked_; }
  /// Null if the shard has none that can be used.
  [[nodiscard]] const Index* index() const { return index_ ? &*index_ : nullptr; }
  /// The samples that have ended. Without an index, finish() may yet disown them.
  [[nodiscard]] SampleCounts so_far() const { return walk_->so_far(); }
  /// Whether to stop here would hide a fault, or leave those samples unproven.
  [[nodiscard]] bool is_in_doubt() const;

 private:
  void load_own_index();
  SampleCounts compare_with_record(const WalkResult& walked, const StreamEnd& end,
                                   const ShardEntry& recorded);
  std::uint64_t compare_with_statement(const WalkResult& walked, const Statement& stated);

  const ShardFile& shard_;
  FindingLog& findings_;
  const Consumer& consumer_;
  FindingLog symptoms_;  ///< Held back until the whole shard may show their one cause.
  std::optional<Index> index_;
  std::unique_ptr<Walk> walk_;
  WalkResult walked_;
};

}  // namespace shard
