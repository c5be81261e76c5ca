// Finds a sample's image in the index, and lists the sizes that packing recorded for images.
#pragma once

#include <shard/dataset.h>

#include "reader/catalog.h"

namespace shard {

/// Which member of a sample is its image.
struct ImageChoice {
  std::string field;    ///< If empty, the sample's only image.
  std::string ignored;  ///< A field that does not count as an image, such as the mask.
  /// Of several images, the first with a plain extension for its name is taken, or else the first.
  bool allows_several = false;
};

/// The member's number, or nothing if the sample has no such image. Throws a usage Error if it has
/// several, unless `choice` allows that.
std::optional<std::size_t> find_image(const Catalog& catalog, std::size_t shard, const Index& index,
                                      std::size_t sample, const ImageChoice& choice);

struct RecordedSizes {
  /// By sample. 0 x 0 if the sample has no image, or if its size is not recorded.
  std::vector<ImageSize> sizes;
  std::uint64_t unrecorded = 0;
  std::optional<Error> why_unrecorded;  ///< Names the first such image, and says what to do.
};

/// Reads every index, one at a time, and no image. Throws Error.
RecordedSizes recorded_image_sizes(const Catalog& catalog, const ImageChoice& choice);

}  // namespace shard
