#pragma once

#include <shard/check.h>

#include "jobs/audit/labels/label_check.h"

namespace shard::audit {

/// The options of a check, with all that they imply. Construction throws Error for ones that
/// contradict each other, or would write over data.
struct AuditConfig : AuditOptions {
  explicit AuditConfig(const CheckOptions& options);

  /// Takes `recorded` unless the options name others. Throws Error.
  void learn_classes(Job& job, std::vector<std::string> recorded);

  bool validates = false;
  std::uint64_t max_pixels = 0;
  KnownClasses known_classes;

  /// Whether samples are wanted whole, and remembered.
  [[nodiscard]] bool is_audit() const {
    return duplicates != Duplicates::none || quality || annotations || histograms || sample > 0;
  }
  [[nodiscard]] bool decodes() const { return quality || duplicates == Duplicates::near; }
  [[nodiscard]] bool reads_labels() const {
    return annotations || histograms || duplicates != Duplicates::none;
  }
};

}  // namespace shard::audit
