// RemovalPlan: which samples a removal deletes, and in which shard each other sample ends.
#pragma once

#include <shard/edit.h>

#include "jobs/convert/key_list.h"
#include "jobs/edit/locked_dataset.h"
#include "reader/catalog.h"

namespace shard {

/// How one shard changes.
struct ShardEdit {
  std::set<std::uint64_t> removed;  ///< Offsets of the removed samples.
  std::uint64_t left = 0;
  std::uint64_t count = 0;  ///< The final sample count, after any samples have moved.
  /// Where the samples that are left go, in order: pairs of a shard and a count.
  std::vector<std::pair<std::size_t, std::uint64_t>> shares;

  [[nodiscard]] bool is_changed() const { return !removed.empty() || count != left; }
};

class RemovalPlan {
 public:
  /// Adds what will be removed and rewritten to `result`. `dataset` must outlive the plan.
  /// The samples of `selected`, which may be null, are removed like those of `list`.
  RemovalPlan(const LockedDataset& dataset, KeyList& list, const Catalog* selected, bool rebalances,
              RemoveResult& result);

  /// Parses a line of skipped.jsonl, and returns it if it names something that is being removed.
  std::optional<Skip> mention_in(std::string_view line, KeyList& list) const;

  std::vector<ShardEdit> edits;
  std::vector<PlannedShard> new_shards;
  BaseDataset base;

 private:
  void find_samples(KeyList& list, const Catalog* selected, RemoveResult& result);
  [[nodiscard]] std::vector<std::uint64_t> final_counts(std::vector<std::uint64_t> counts,
                                                        bool rebalances) const;
  void redistribute(std::size_t first, std::size_t end, bool rebalances);

  const LockedDataset& dataset_;
  std::set<std::string> removed_names_;
};

}  // namespace shard
