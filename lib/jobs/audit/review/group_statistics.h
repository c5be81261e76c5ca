// GroupStatistics: the error rates by group for --by, and the list of samples to review.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/review/verdicts.h"

namespace shard::audit {

class GroupStatistics {
 public:
  /// The arguments must outlive this object. Throws Error for verdicts that cannot be read.
  GroupStatistics(Job& job, const AuditConfig& config, FindingLog& findings);

  /// Call for each record, once it has all its findings.
  void add(const SampleRecord& record);
  std::vector<Breakdown> finish(bool saw_all);

 private:
  struct GroupEntry {
    std::uint32_t number = 0;  ///< Unique across all breakdowns.
    TaskGroup group;
  };

  GroupEntry& entry_for(std::size_t breakdown, const std::string& value);
  void rate(TaskGroup& group) const;
  void list_reviews();
  void warn_about_fields() const;

  const AuditConfig& config_;
  FindingLog& findings_;
  Verdicts verdicts_;
  std::vector<std::map<std::string, GroupEntry>> groups_;
  std::vector<std::pair<std::size_t, TaskGroup*>> by_number_;  ///< Each with its breakdown.
  Sorter unreviewed_;
};

}  // namespace shard::audit
