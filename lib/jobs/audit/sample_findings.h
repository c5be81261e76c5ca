#pragma once

#include "base/finding_log.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

/// Reports what is found in one sample, and notes it in its dossier. Other data gets no findings.
class SampleFindings {
 public:
  SampleFindings(FindingLog& findings, SampleRecord& record)
      : findings_(findings), record_(record) {}

  void add(Finding finding) const {
    record_.codes.insert(finding.code);
    if (!record_.is_other) findings_.add(std::move(finding));
  }
  /// For what makes the sample count as an error.
  void add_fault(Finding finding) const {
    record_.is_faulty = true;
    add(std::move(finding));
  }

 private:
  FindingLog& findings_;
  SampleRecord& record_;
};

}  // namespace shard::audit
