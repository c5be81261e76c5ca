#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/review/verdicts.h"

namespace shard::audit {

/// The breakdowns, and the lists of samples to review.
class GroupStatistics {
 public:
  /// The arguments must outlive it. Throws Error for verdicts that cannot be read.
  GroupStatistics(Job& job, const AuditConfig& config, FindingLog& findings);

  /// For each dossier, once all its findings are in it.
  void add(const SampleRecord& record);
  std::vector<Breakdown> finish(bool saw_all);

 private:
  struct GroupEntry {
    std::uint32_t number = 0;  ///< Through all breakdowns.
    TaskGroup group;
  };

  GroupEntry& tally_for(std::size_t breakdown, const std::string& value);
  void rate(TaskGroup& group) const;
  void list_reviews();
  void say_what_lacks() const;

  const AuditConfig& config_;
  FindingLog& findings_;
  Verdicts verdicts_;
  std::vector<std::map<std::string, GroupEntry>> tallies_;
  std::vector<std::pair<std::size_t, TaskGroup*>> by_number_;  ///< With their breakdowns.
  Sorter unreviewed_;
};

}  // namespace shard::audit
