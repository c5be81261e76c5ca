// LooseListing: the samples to check among loose files. In an audit, images come with their labels.
#pragma once

#include "jobs/audit/audit_config.h"
#include "source/files/read_method.h"
#include "source/samples/lenient/lenient_grouper.h"

namespace shard {

struct LooseListing {
  LenientFolderLabeler folders;
  RecordFile records{File::temporary(temporary_folder())};
  std::uint64_t population = 0;  ///< All samples, of any part, drawn or not.
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<FileProbe> typical;
};

/// `sources` must outlive the listing. Throws Error.
LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::AuditConfig& config,
                                Part part, FindingLog& findings);

}  // namespace shard
