#pragma once

#include <span>
#include <vector>

#include "source/files/entry.h"

namespace shard {

struct LooseFile : Entry {
  /// For the kind `table`: what that COCO file calls the picture, and its entry there.
  std::string picture;
  std::string annotations;
};

/// The first file is its picture, or else its content. Labels follow.
using LooseSample = std::vector<LooseFile>;

bool is_loose_image(const Entry& file);

std::string encode_loose_sample(std::span<const LooseFile> files);
LooseSample parse_loose_sample(std::string_view record);

}  // namespace shard
