// DuplicateFinder: finds the samples that are exact or near duplicates of a preferred sample.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/list_file.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

/// Call the methods in the order of their declarations.
class DuplicateFinder {
 public:
  /// The arguments must outlive this object.
  DuplicateFinder(Job& job, const AuditConfig& config, const SampleRecords& records,
                  FindingLog& findings);

  /// Throws Error if a search among so many images cannot fit in memory.
  static void require_memory(const Job& job, std::uint64_t images);

  /// First pass: call for each record, in order.
  void add(RecordId id, const SampleRecord& record);
  void search();
  /// Second pass: adds the codes of the findings that search() reported to each record.
  void annotate(RecordId id, SampleRecord& record);
  /// `listed_ids` receives the id of each sample that the summary lists.
  DuplicateSummary finish(std::vector<std::vector<RecordId>>& listed_ids);

 private:
  void link_equals(Sorter& links);
  void link_neighbours(Sorter& links);
  /// `original` is the most preferred sample that `duplicate` is near. `root` is their group's
  /// first.
  void report(RecordId duplicate, RecordId original, RecordId root, Sorter& codes);

  Job& job_;
  const AuditConfig& config_;
  const SampleRecords& records_;
  FindingLog& findings_;
  Sorter digests_;
  RecordFile hashes_;
  std::uint64_t hash_count_ = 0;
  Sorter members_;  ///< Pairs of a group's root and one of its duplicates.
  RecordFile codes_;
  std::optional<RecordFile::RangeReader> unread_codes_;
  std::optional<std::string_view> next_code_;
  ListFile keys_;
  bool are_keys_unique_ = true;
  DuplicateSummary summary_;
};

}  // namespace shard::audit
