// AuditConfig: the options of a check, with everything that they imply filled in.
#pragma once

#include <shard/check.h>

#include "base/finding_log.h"
#include "base/threads/job.h"

namespace shard::audit {

/// The constructor throws Error for options that contradict each other, or would overwrite data.
struct AuditConfig : AuditOptions {
  explicit AuditConfig(const CheckOptions& options);

  /// Uses the dataset's `recorded` class names unless the options name others. Throws Error.
  void learn_classes(Job& job, std::vector<std::string> recorded, FindingLog& findings);
  /// Names each option that was set, but has no effect without another.
  void note_unused_options(bool is_quick, bool has_loose_files, FindingLog& findings) const;

  bool validates = false;        ///< Loose files are validated even without it.
  bool validates_media = false;  ///< The same for audio and video. `validates` implies it.
  std::uint64_t max_pixels = 0;
  std::vector<std::string> class_names;  ///< `class_count` of them, or none.

  /// Whether whole samples are inspected, and a SampleRecord is kept of each.
  [[nodiscard]] bool is_audit() const {
    return duplicates != Duplicates::none || quality || annotations || histograms || sample > 0;
  }
  [[nodiscard]] bool decodes() const { return quality || duplicates == Duplicates::near; }
  [[nodiscard]] bool reads_labels() const {
    return annotations || histograms || duplicates != Duplicates::none;
  }
};

}  // namespace shard::audit
