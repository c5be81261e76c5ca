#pragma once

#include <shard/pack.h>

#include <limits>

#include "core/finding_log.h"
#include "formats/manifest/skipped.h"
#include "io/sorter.h"
#include "source/entry.h"

namespace shard {

/// Lists what is left out, in bounded memory and in an order that threads cannot change.
/// Adding is thread-safe.
class SkipLog {
 public:
  SkipLog(Job& job, const Path& scratch_folder);

  /// A sample that the data's faults cost. Throws Error if that is one too many.
  void add_fault(const Skip& skip);
  /// A sample that the options ruled out, which does not count against the limit.
  void add_filtered(const Skip& skip);
  /// A file or folder that is no input, and so no sample.
  void add_other(EntryKind kind, const std::string& path);

  /// Sets the limit, once the number of samples is known. Throws Error if it is passed already.
  void enforce(const SkipLimit& limit, std::uint64_t all_samples);

  /// The error for a job that has nothing left to publish.
  [[nodiscard]] Error nothing_left(const Path& source) const;

  /// Writes the list durably. To be called once, after all adding.
  void write(const Path& path);

  [[nodiscard]] std::map<std::string, std::uint64_t> by_reason() const;
  [[nodiscard]] std::vector<Finding> examples() const { return examples_.findings().listed; }
  [[nodiscard]] std::uint64_t litter() const { return litter_; }
  [[nodiscard]] std::uint64_t excluded() const { return excluded_; }

 private:
  void list(const Skip& skip);
  void require_within_limit() const;
  [[nodiscard]] std::string overview() const;

  Sorter lines_;
  FindingLog examples_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<std::uint64_t> litter_ = 0;
  std::atomic<std::uint64_t> excluded_ = 0;
  std::uint64_t max_faults_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace shard
