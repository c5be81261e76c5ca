// Which image of a sample the image options apply to, and which of its images are masks.
#pragma once

#include <shard/images.h>

#include "source/samples/planned_sample.h"

namespace shard {

/// Whether the name of this image field says that it is a mask of another image in the sample.
bool is_mask_in(const PlannedSample& sample, std::string_view field);

/// Whether the options filter by this field's image, and may rewrite it.
bool is_chosen_image(const ImageOptions& options, const PlannedSample& sample,
                     std::string_view field);

/// Whether this field's image is to become a JPEG in the field `jpg`.
bool is_encoded_image(const ImageOptions& options, const PlannedSample& sample,
                      std::string_view field);

}  // namespace shard
