// Verdicts: the table in which reviewers accept or reject samples.
#pragma once

#include <unordered_map>

#include "base/finding_log.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

inline constexpr std::string_view review_header = "key,by,group,verdict";

/// A line of a review list, with an empty verdict. No cell can be mistaken for a formula.
std::string review_line(std::string_view key, std::string_view by, std::string_view group);

/// Throws Error if the file exists and is anything but a review list without verdicts.
void require_no_verdicts_in(const Path& list);

class Verdicts {
 public:
  /// With no file, there are none. Throws Error for a table that cannot be understood.
  Verdicts(Job& job, Path file, FindingLog& findings);

  /// Whether the sample was accepted. Nothing if it was not reviewed.
  std::optional<bool> of(const SampleRecord& record);
  /// Call last. Warns of rows that match no sample (with `saw_all`), and if no sample is accepted.
  void report(FindingLog& findings, bool saw_all) const;

 private:
  struct SampleVerdict {
    bool is_right = true;
    bool is_used = false;
  };

  Path file_;
  std::unordered_map<std::string, SampleVerdict> entries_;
};

}  // namespace shard::audit
