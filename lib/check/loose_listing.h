// The samples among loose files. For an audit, each picture has the files that go with it.
#pragma once

#include "audit/brief.h"
#include "check/folder_labels.h"
#include "check/loose_sample.h"
#include "source/read_method.h"

namespace shard {

struct LooseListing {
  FolderSurvey folders;
  RecordFile records{File::temporary(temporary_folder())};
  std::uint64_t in_all = 0;  ///< Whichever part they belong to, and whether drawn or not.
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<Spot> typical;
};

/// `sources` must outlive it. Throws Error.
LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::Brief& brief,
                                Part part, FindingLog& findings);

}  // namespace shard
