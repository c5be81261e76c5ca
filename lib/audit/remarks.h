#pragma once

#include "audit/dossier.h"
#include "core/finding_log.h"

namespace shard::audit {

/// Reports what is found in one sample, and notes it in its dossier. Other data gets no findings.
class Remarks {
 public:
  Remarks(FindingLog& findings, Dossier& dossier) : findings_(findings), dossier_(dossier) {}

  void add(Finding finding) const {
    dossier_.codes.insert(finding.code);
    if (!dossier_.is_other) findings_.add(std::move(finding));
  }
  /// For what makes the sample count as an error.
  void add_fault(Finding finding) const {
    dossier_.is_faulty = true;
    add(std::move(finding));
  }

 private:
  FindingLog& findings_;
  Dossier& dossier_;
};

}  // namespace shard::audit
