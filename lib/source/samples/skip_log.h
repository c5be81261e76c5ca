// SkipLog: counts and lists the samples and files that a job leaves out.
#pragma once

#include <shard/sources.h>

#include <atomic>
#include <limits>

#include "base/finding_log.h"
#include "formats/manifest/manifest.h"
#include "io/record_file.h"
#include "source/files/entry.h"

namespace shard {

/// What a SkipLog has counted.
struct SkipSummary {
  Findings samples;  ///< Counts by reason, with a few examples of each.
  std::uint64_t faults = 0;
  std::uint64_t junk = 0;
  std::uint64_t excluded = 0;
  std::uint64_t file_bytes = 0;
  std::map<std::string, Skip> first_by_reason;  ///< What errors quote.

  [[nodiscard]] std::map<std::string, std::uint64_t> by_reason() const;
};
SHARD_RECORD(Finding, severity, code, message, where, score);
SHARD_RECORD(FindingCount, severity, code, count);
SHARD_RECORD(Findings, listed, counts);
SHARD_RECORD(OptionHint, name, value, position, length);
SHARD_RECORD(Message, text, options);
SHARD_RECORD(Skip, path, reason, message, key, files);
SHARD_RECORD(SkipSummary, samples, faults, junk, excluded, file_bytes, first_by_reason);

/// Its memory is bounded. Adding is thread-safe.
class SkipLog {
 public:
  /// The lines of skipped.jsonl go, unsorted, to a file in `folder`, unless that is empty. Samples
  /// are also counted in `total`, which must outlive this log.
  explicit SkipLog(Path folder = {}, SkipLog* total = nullptr);

  /// A sample that is lost to an error in the data. Throws Error if that exceeds the limit.
  void add_fault(const Skip& skip);
  /// A sample that the options filtered out, which does not count against the limit.
  void add_filtered(const Skip& skip);
  /// A file or folder that is not input, such as a junk file.
  void add_other(EntryKind kind, const std::string& path);
  /// Lists a line of skipped.jsonl without counting it: an earlier job's, or one about no sample.
  void add_line(std::string_view line);
  /// Hands later lines to `take`, which must be thread-safe, instead of listing them. Null ends
  /// that.
  void divert_lines(std::function<void(std::string_view)> take) { take_line_ = std::move(take); }
  /// Counts what another log has counted.
  void add(const SkipSummary& summary);

  /// Sets the limit, once the number of samples is known. Throws Error if it is exceeded already.
  void enforce(const SkipLimit& limit, std::uint64_t all_samples);
  /// Makes add_fault() throw, for a job that adds files to samples and must keep them all.
  void refuse_faults() { refuses_faults_ = true; }

  /// How many were added as faults or as filtered.
  [[nodiscard]] std::uint64_t samples() const;

  /// The error for a job that has nothing left to publish.
  [[nodiscard]] Error nothing_left(const Path& source) const;

  /// Syncs the file. To be called after all adding.
  SkipSummary close();
  /// Visits the lines that a closed log has left in `folder`. Throws Error.
  static void read(const Path& folder, const SkipSummary& summary,
                   const std::function<void(std::string_view)>& visit);

 private:
  void record(const Skip& skip);
  void require_within_limit() const;
  [[nodiscard]] Message overview() const;
  void keep_if_first(const Skip& skip);

  Path folder_;
  SkipLog* total_;
  std::function<void(std::string_view)> take_line_;
  mutable std::mutex mutex_;
  std::map<std::string, Skip> first_by_reason_;
  std::optional<RecordFile> lines_;
  FindingLog examples_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<std::uint64_t> junk_ = 0;
  std::atomic<std::uint64_t> excluded_ = 0;
  std::uint64_t max_faults_ = std::numeric_limits<std::uint64_t>::max();
  bool refuses_faults_ = false;
};

}  // namespace shard
