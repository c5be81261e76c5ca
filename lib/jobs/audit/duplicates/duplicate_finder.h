#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/list_file.h"

namespace shard::audit {

/// Finds the samples that copy a preferred one. Its calls come in the order given here.
class DuplicateFinder {
 public:
  using RecordId = SampleRecords::RecordId;

  /// The arguments must outlive it.
  DuplicateFinder(Job& job, const AuditConfig& config, const SampleRecords& records,
                  FindingLog& findings);

  /// Throws Error if a search among so many pictures cannot fit in memory.
  static void require_memory(const Job& job, std::uint64_t pictures);

  /// For each dossier, in order.
  void add(RecordId place, const SampleRecord& record);
  void search();
  /// For each dossier again: reports it if it is a copy, or if its label is disputed.
  void judge(RecordId place, SampleRecord& record);
  /// `pictured` gets the place of each listed sample.
  DuplicateSummary finish(std::vector<std::vector<RecordId>>& pictured);

 private:
  /// A copy, the most preferred sample that it is near, and the first of their group.
  struct Link {
    RecordId copy = 0;
    RecordId original = 0;
    RecordId root = 0;
  };

  void link_equals(Sorter& links);
  void link_neighbours(Sorter& links);
  void settle(const Link& link, Sorter& remarks);

  Job& job_;
  const AuditConfig& config_;
  const SampleRecords& records_;
  FindingLog& findings_;
  Sorter digests_;
  RecordFile prints_;
  std::uint64_t print_count_ = 0;
  Sorter members_;  ///< Of groups: each root with one of its copies.
  RecordFile remarks_;
  std::optional<RecordFile::Reader> unread_remarks_;
  std::optional<std::string_view> next_remark_;
  ListFile keys_;
  bool are_keys_unique_ = true;
  DuplicateSummary summary_;
};

}  // namespace shard::audit
