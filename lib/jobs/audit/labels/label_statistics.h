// What only all samples together tell about their labels.
#pragma once

#include "jobs/audit/audit_config.h"

namespace shard::audit {

class LabelStatistics {
 public:
  /// The arguments must outlive it.
  LabelStatistics(const AuditConfig& config, FindingLog& findings)
      : config_(config), findings_(findings) {}

  /// For each dossier, in order.
  void add(const SampleRecord& record);
  /// For each again: reports where it differs from most.
  void judge(SampleRecord& record) const;
  /// Missing and rare classes are reported only if it `saw_all` samples.
  std::vector<ClassCount> finish(bool saw_all);

 private:
  void judge_types(SampleRecord& record) const;
  void judge_split(const std::string& split, std::span<const ClassCount> classes) const;
  void judge_numbering() const;

  const AuditConfig& config_;
  FindingLog& findings_;
  std::map<std::string, std::map<std::string, std::uint64_t>> classes_;  ///< And then by split.
  std::map<std::string, std::map<unsigned, std::uint64_t>> kinds_;  ///< Of JSON values, by place.
  std::map<TextKind, std::uint64_t> texts_;
  std::uint64_t labelled_ = 0;
  bool has_more_classes_ = false;
  bool has_more_places_ = false;
};

}  // namespace shard::audit
