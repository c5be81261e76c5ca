// The samples among loose files. For an audit, each picture has the files that go with it.
#pragma once

#include "jobs/audit/audit_config.h"
#include "source/files/read_method.h"
#include "source/samples/lenient/lenient_folder_labeler.h"
#include "source/samples/lenient/loose_sample.h"

namespace shard {

struct LooseListing {
  LenientFolderLabeler folders;
  RecordFile records{File::temporary(temporary_folder())};
  std::uint64_t in_all = 0;  ///< Whichever part they belong to, and whether drawn or not.
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<FileProbe> typical;
};

/// `sources` must outlive it. Throws Error.
LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::AuditConfig& config,
                                Part part, FindingLog& findings);

}  // namespace shard
