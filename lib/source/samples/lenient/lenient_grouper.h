// LenientGrouper: groups loose files and COCO entries into samples, for check.
#pragma once

#include "base/finding_log.h"
#include "io/sort/sorter.h"
#include "source/samples/lenient/lenient_folder_labeler.h"

namespace shard {

struct LooseFile : Entry {
  /// For the kind `table`: the image's name in that COCO file, and its entry there.
  std::string image;
  std::string annotations;
};

/// The first file is the image, or else the main content. Labels follow.
using LooseSample = std::vector<LooseFile>;

bool is_loose_image(const Entry& file);

std::string encode_loose_sample(std::span<const LooseFile> files);
LooseSample parse_loose_sample(std::string_view record);

using LooseSampleSink = std::function<void(const LooseSample&)>;

/// Unlike pack's grouper, it refuses no layout: each image is a sample, and images with the same
/// stem share that stem's other files.
class LenientGrouper {
 public:
  /// The arguments must outlive this object.
  LenientGrouper(Job& job, const Sources& sources, const LenientFolderLabeler& folders,
                 FindingLog& findings)
      : job_(job),
        sources_(sources),
        folders_(folders),
        findings_(findings),
        files_(job, temporary_folder(), job.memory_for(memory_share::loose_files_sort)) {}

  void add(const LooseFile& file);
  /// Returns false if `entry` is not a COCO file.
  bool add_coco(const Entry& entry);
  void drain(const LooseSampleSink& take);

 private:
  struct CocoRow {
    LooseFile entry;
    bool is_used = false;
  };

  void deliver(const LooseSampleSink& take);
  [[nodiscard]] bool goes_with(const LooseFile& file, const LooseFile& image) const;
  void add_rows(LooseSample& sample);
  void report_unused_rows();

  Job& job_;
  const Sources& sources_;
  const LenientFolderLabeler& folders_;
  FindingLog& findings_;
  Sorter files_;
  LooseSample group_;
  std::multimap<std::string, CocoRow> rows_;
};

}  // namespace shard
