// The table in which people say whether samples are right.
#pragma once

#include <unordered_map>

#include "base/finding_log.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

inline constexpr std::string_view review_header = "key,by,group,verdict";

/// A line under that header, with the verdict left open. No cell can pass for a formula.
std::string review_line(std::string_view key, std::string_view by, std::string_view group);

/// Throws Error if the file exists and is more than such a list that nobody has filled in.
void require_no_verdicts_in(const Path& list);

class Verdicts {
 public:
  /// With no file, there are none. Throws Error for a table that cannot be understood.
  Verdicts(Job& job, Path file, FindingLog& findings);

  /// Whether the sample was found right, if it was reviewed.
  std::optional<bool> of(const SampleRecord& record);
  /// After all samples: warns of rows that named none, if it `saw_all`, and of a lopsided table.
  void report(FindingLog& findings, bool saw_all) const;

 private:
  struct Entry {
    bool is_right = true;
    bool is_used = false;
  };

  Path file_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace shard::audit
