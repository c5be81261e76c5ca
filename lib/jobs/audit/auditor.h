// The audit's one entrance. It takes samples as a check reads them, and sums them up at the end.
#pragma once

#include "jobs/audit/review/group_statistics.h"
#include "jobs/audit/sample_inspector.h"

namespace shard::audit {

/// A picture to be read once more, and where its thumbnail goes.
struct WantedThumbnail {
  SampleRecord record;
  std::string* jpeg = nullptr;
};

class Auditor {
 public:
  /// The arguments must outlive it. Throws Error.
  Auditor(Job& job, const AuditConfig& config, FindingLog& findings);

  [[nodiscard]] const AuditConfig& config() const { return config_; }
  [[nodiscard]] SampleInspector& inspector() { return inspector_; }

  /// Throws Error, before the work rather than after it, if so many samples are too many.
  void expect(std::uint64_t samples) const;
  /// Thread-safe.
  void add(const SampleInput& subject);

  /// To be called once, after all adding. Claims about the whole are made only if it `saw_all`.
  AuditResult finish(bool saw_all);
  /// After that: the samples that count as errors.
  [[nodiscard]] std::uint64_t faulty_samples() const { return faulty_samples_; }
  /// After that too: the pictures for the first few of each kind, which point into `result`.
  [[nodiscard]] std::vector<WantedThumbnail> want_thumbnails(CheckResult& result) const;

 private:
  struct Counts {
    std::uint64_t pictures = 0;
    std::uint64_t featureless = 0;
  };

  void say_what_lacks(Counts counts) const;

  Job& job_;
  const AuditConfig& config_;
  FindingLog& findings_;
  SampleInspector inspector_;
  std::optional<SampleRecords> records_;
  GroupStatistics groups_;
  std::vector<std::vector<SampleRecords::RecordId>> listed_copies_;
  std::uint64_t faulty_samples_ = 0;
};

}  // namespace shard::audit
