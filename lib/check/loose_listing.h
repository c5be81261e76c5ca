// The samples among loose files. For an audit, each picture has the files that go with it.
#pragma once

#include "audit/brief.h"
#include "source/entry.h"
#include "source/read_method.h"
#include "source/sources.h"

namespace shard {

struct LooseFile : Entry {
  /// For the kind `table`: what that COCO file calls the picture, and its entry there.
  std::string picture;
  std::string annotations;
};

/// The first file is the picture, if it has one.
using LooseSample = std::vector<LooseFile>;

LooseSample parse_loose_sample(std::string_view record);

struct LooseListing {
  RecordFile records{File::temporary(temporary_folder())};
  std::uint64_t in_all = 0;  ///< Whichever part they belong to, and whether drawn or not.
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<Spot> typical;
};

/// Throws Error.
LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::Brief& brief,
                                Part part, FindingLog& findings);

/// What a file's folders say of it.
struct FolderLabels {
  std::string split = "train";
  bool names_split = false;
  std::string name_of_class;
};

FolderLabels folder_labels(const Source& source, std::string_view path);

}  // namespace shard
