// UncheckedFiles: counts and reports the loose files that are part of no checked sample.
#pragma once

#include <cstdint>
#include <string>

#include "base/file_tally.h"
#include "base/finding_log.h"
#include "jobs/audit/audit_config.h"
#include "jobs/check/loose/loose_sample.h"

namespace shard {

class UncheckedFiles {
 public:
  /// The arguments must outlive this object.
  UncheckedFiles(const Sources& sources, const audit::AuditConfig& config, FindingLog& findings)
      : sources_(sources), config_(config), findings_(findings) {}

  /// Counts `file` and returns true if it is an archive or a shard.
  bool add_if_container(const Entry& file);
  void add_junk(const Entry& file) { junk_.add(path_of(file)); }
  /// A file that cannot be read gets a finding of its own.
  void add(const LooseFile& file);
  /// Notes a sample without media, checked or not, which may be a label that lost its image.
  void note_unpaired(const LooseSample& sample);
  /// Notes audio or video that pack would skip for having no image.
  void note_recording(const Entry& file) { recordings_.add(path_of(file)); }

  [[nodiscard]] std::uint64_t containers() const { return containers_.count; }
  /// `left_samples` is how many samples pack would make of the unchecked files, if that deserves a
  /// warning.
  void report(std::uint64_t left_samples) const;

 private:
  [[nodiscard]] Path path_of(const Entry& file) const {
    return sources_[file.source].locate(file.path);
  }

  const Sources& sources_;
  const audit::AuditConfig& config_;
  FindingLog& findings_;
  FileTally junk_;
  FileTally others_;
  FileTally containers_;
  FileTally unpaired_;
  FileTally recordings_;
};

/// The finding for a file that cannot be read.
Finding unreadable(Location where, EntryKind kind, Severity severity = Severity::error);

}  // namespace shard
