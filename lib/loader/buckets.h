// Aspect-ratio buckets: their sizes, and which one each image belongs to.
#pragma once

#include "loader/bucket_sampler.h"
#include "loader/dataset_list.h"
#include "media/image/pixels.h"
#include "reader/sample_image.h"

namespace shard::loading {

/// The largest sizes within the area of a square of `side`, whose sides are multiples of `step` and
/// differ by a factor of `max_ratio` at most, from tall to wide. If `step` is 0, it is the largest
/// power of two up to 64 that divides `side` into four parts or more. Throws a usage Error.
std::vector<image::Size> bucket_sizes(std::uint32_t side, std::uint32_t step, double max_ratio);

/// Puts each sample in the bucket of the nearest aspect ratio, going by the indexes alone. `sizes`
/// is from bucket_sizes(). Throws Error if an image's size is not recorded.
BucketTable assign_buckets(const DatasetList& datasets, std::span<const image::Size> sizes,
                           const ImageChoice& choice);

}  // namespace shard::loading
