// What a removal does to each shard.
#pragma once

#include <shard/edit.h>

#include "jobs/edit/key_list.h"
#include "jobs/edit/locked_dataset.h"

namespace shard {

/// What becomes of one shard.
struct ShardEdit {
  std::set<std::uint64_t> removed;  ///< Offsets.
  std::uint64_t left = 0;
  std::uint64_t count = 0;  ///< That it is to end with.
  /// The samples that are left go to these shards in turn, so many to each.
  std::vector<std::pair<std::size_t, std::uint64_t>> shares;

  [[nodiscard]] bool is_concerned() const { return !removed.empty() || count != left; }
};

/// Finds what the list names, and decides which samples go where.
class RemovalPlan {
 public:
  /// Adds the samples and the mentions to `receipt`. `dataset` must outlive it.
  RemovalPlan(const LockedDataset& dataset, KeyList& list, bool level, RemoveResult& receipt);

  /// The skip on that line, if it names what is to be removed.
  std::optional<Skip> mention_in(std::string_view line, KeyList& list) const;

  std::vector<ShardEdit> of_shards;
  std::set<std::string> kept_fields;
  std::map<std::string, std::uint64_t> skipped_by_reason;

 private:
  void find_samples(KeyList& list, RemoveResult& receipt);
  [[nodiscard]] std::vector<std::uint64_t> final_counts(std::vector<std::uint64_t> counts,
                                                        bool level) const;
  void share_out(std::size_t first, std::size_t end, bool level);

  const LockedDataset& dataset_;
  std::set<std::string> removed_names_;
};

}  // namespace shard
