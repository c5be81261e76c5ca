// LooseListing: the samples to check among loose files, grouped as pack groups them.
#pragma once

#include "io/record_file.h"
#include "jobs/audit/audit_config.h"
#include "jobs/check/class_numbers.h"
#include "jobs/check/loose/folder_layout.h"
#include "jobs/check/loose/loose_sample.h"
#include "source/files/read_method.h"

namespace shard {

struct LooseListing {
  FolderLayout folders;
  RecordFile records{File::temporary(temporary_folder())};  ///< Each is a LooseSample.
  std::uint64_t population = 0;  ///< All samples, of any part, drawn or not.
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<FileProbe> typical;
  std::vector<ClassNumbering> numberings;  ///< One for each source, with --against.
};

struct LooseInput {
  const std::vector<Path>& paths;  ///< Files and folders.
  Part part;
  bool is_quick = false;
  bool is_other = false;
  bool is_beside_shards = false;  ///< Skip the shards, which are checked separately.
};

/// Outside an audit or beside shards, only samples with an image, audio or video are listed.
/// `sources` must outlive the listing. Throws Error.
LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::AuditConfig& config,
                                const LooseInput& input, FindingLog& findings);

}  // namespace shard
