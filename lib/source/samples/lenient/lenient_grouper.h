#pragma once

#include "base/finding_log.h"
#include "io/sort/sorter.h"
#include "source/samples/lenient/lenient_folder_labeler.h"
#include "source/samples/lenient/loose_sample.h"

namespace shard {

/// Brings together the files of a stem, and COCO's entries for their name. Unlike packing, it
/// refuses no layout: each picture is a sample, and shares the other files with its namesakes.
class LenientGrouper {
 public:
  using Take = std::function<void(const LooseSample&)>;

  /// The arguments must outlive it.
  LenientGrouper(Job& job, const Sources& sources, const LenientFolderLabeler& folders,
                 FindingLog& findings)
      : job_(job),
        sources_(sources),
        folders_(folders),
        findings_(findings),
        files_(job, temporary_folder(), job.memory_for(memory_share::loose_files_sort)) {}

  void add(const LooseFile& file);
  /// Returns false if it is no COCO file.
  bool add_coco(const Entry& entry);
  void drain(const Take& take);

 private:
  struct Row {
    LooseFile entry;
    bool is_used = false;
  };

  void deliver(const Take& take);
  [[nodiscard]] bool goes_with(const LooseFile& file, const LooseFile& picture) const;
  void add_rows(LooseSample& sample);
  void forget_rows();

  Job& job_;
  const Sources& sources_;
  const LenientFolderLabeler& folders_;
  FindingLog& findings_;
  Sorter files_;
  LooseSample group_;
  std::multimap<std::string, Row> rows_;
};

}  // namespace shard
