#pragma once

#include "audit/brief.h"
#include "audit/verdicts.h"

namespace shard::audit {

/// The breakdowns, and the lists of samples to review.
class Groups {
 public:
  /// The arguments must outlive it. Throws Error for verdicts that cannot be read.
  Groups(Job& job, const Brief& brief, FindingLog& findings);

  /// For each dossier, once all its findings are in it.
  void add(const Dossier& dossier);
  std::vector<Breakdown> finish(bool saw_all);

 private:
  struct Tally {
    std::uint32_t number = 0;  ///< Through all breakdowns.
    TaskGroup group;
  };

  Tally& tally_for(std::size_t breakdown, const std::string& value);
  void rate(TaskGroup& group) const;
  void list_reviews();
  void say_what_lacks() const;

  const Brief& brief_;
  FindingLog& findings_;
  Verdicts verdicts_;
  std::vector<std::map<std::string, Tally>> tallies_;
  std::vector<std::pair<std::size_t, TaskGroup*>> by_number_;  ///< With their breakdowns.
  Sorter unreviewed_;
};

}  // namespace shard::audit
