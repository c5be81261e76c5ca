// LabelStatistics: the label checks that need all samples, such as class balance and JSON types.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

class LabelStatistics {
 public:
  /// The arguments must outlive this object.
  LabelStatistics(const AuditConfig& config, FindingLog& findings)
      : config_(config), findings_(findings) {}

  /// First pass: call for each record, in order.
  void add(const SampleRecord& record);
  /// Second pass: reports where a record differs from the majority, and notes that in the record.
  void annotate(SampleRecord& record) const;
  /// Missing and rare classes are reported only with `saw_all`.
  std::vector<ClassCount> finish(bool saw_all);

 private:
  void check_types(SampleRecord& record) const;
  void check_split(const std::string& split, std::span<const ClassCount> classes) const;
  void check_numbering() const;

  const AuditConfig& config_;
  FindingLog& findings_;
  std::map<std::string, std::map<std::string, std::uint64_t>> classes_;  ///< By name, by split.
  std::map<std::string, std::map<unsigned, std::uint64_t>> kinds_;       ///< By JSON path.
  std::map<TextContent, std::uint64_t> texts_;
  std::uint64_t image_captions_ = 0;
  std::uint64_t labelled_ = 0;
  bool has_more_classes_ = false;
  bool has_more_paths_ = false;
};

}  // namespace shard::audit
