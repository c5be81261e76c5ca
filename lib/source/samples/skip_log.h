#pragma once

#include <shard/sources.h>

#include <limits>
#include <map>

#include "base/finding_log.h"
#include "formats/manifest/skipped.h"
#include "io/record_file.h"
#include "source/files/entry.h"

namespace shard {

/// What a SkipLog has counted.
struct SkipSummary {
  Findings samples;  ///< Counts by reason, with a few examples of each.
  std::uint64_t faults = 0;
  std::uint64_t litter = 0;
  std::uint64_t excluded = 0;
  std::uint64_t file_bytes = 0;

  [[nodiscard]] std::map<std::string, std::uint64_t> by_reason() const;
};

/// Counts and lists what is left out, in bounded memory. Adding is thread-safe.
class SkipLog {
 public:
  /// The lines of skipped.jsonl go, unsorted, to a file in `folder`, unless that is empty. Samples
  /// are also counted in `total`, which must outlive this log.
  explicit SkipLog(Path folder = {}, SkipLog* total = nullptr);

  /// A sample that the data's faults cost. Throws Error if that is one too many.
  void add_fault(const Skip& skip);
  /// A sample that the options ruled out, which does not count against the limit.
  void add_filtered(const Skip& skip);
  /// A file or folder that is no input, and so no sample.
  void add_other(EntryKind kind, const std::string& path);
  /// A line of skipped.jsonl that counts for nothing here: an older one, or one for no sample.
  void add_line(std::string_view line);
  /// Counts what another log has counted.
  void add(const SkipSummary& summary);

  /// Sets the limit, once the number of samples is known. Throws Error if it is passed already.
  void enforce(const SkipLimit& limit, std::uint64_t all_samples);

  /// The error for a job that has nothing left to publish.
  [[nodiscard]] Error nothing_left(const Path& source) const;

  /// Syncs the file. To be called after all adding.
  SkipSummary close();
  /// Visits the lines that a closed log has left in `folder`. Throws Error.
  static void read(const Path& folder, const SkipSummary& summary,
                   const std::function<void(std::string_view)>& visit);

 private:
  void list(const Skip& skip);
  void count(const Skip& skip);
  void require_within_limit() const;
  [[nodiscard]] std::string overview() const;

  Path folder_;
  SkipLog* total_;
  std::mutex mutex_;
  std::optional<RecordFile> lines_;
  FindingLog examples_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<std::uint64_t> litter_ = 0;
  std::atomic<std::uint64_t> excluded_ = 0;
  std::uint64_t max_faults_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace shard
