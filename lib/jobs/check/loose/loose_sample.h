// LooseSample: the files of one sample that is not packed, and its entries in COCO files.
#pragma once

#include <string>
#include <vector>

#include "base/record.h"
#include "source/samples/grouper.h"
#include "source/samples/media_census.h"

namespace shard {

struct LooseFile {
  Entry entry;  ///< Of the kind `table` for an image's entry in a COCO file.
  std::string field;
  std::string annotations;  ///< That entry.
};

struct LooseSample {
  std::string stem;              ///< What pack makes the key of.
  std::vector<LooseFile> files;  ///< The first is the image, or else the main content.

  [[nodiscard]] const Entry& main_file() const { return files.front().entry; }
  [[nodiscard]] bool has_media() const { return media_of(files) != SampleMedia::none; }
};

SHARD_RECORD(Entry, name, path, source, kind, size, range, modified);
SHARD_RECORD(LooseFile, entry, field, annotations);
SHARD_RECORD(LooseSample, stem, files);

inline LooseSample parse_loose_sample(std::string_view record) {
  LooseSample sample;
  from_record(record, sample);
  return sample;
}

}  // namespace shard
