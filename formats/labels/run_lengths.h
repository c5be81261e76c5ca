// RunLengths: a COCO run-length mask, which is resized and rotated without decoding its pixels.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/labels/image_transform.h"

namespace shard::labels {

/// The lengths of alternating runs of background and foreground, column by column.
using RunLengths = std::vector<std::uint64_t>;

inline constexpr std::size_t max_mask_runs = 4'000'000;

/// The text form of pycocotools, without JSON's escapes. Throws FormatError.
RunLengths decode_run_lengths(std::string_view text);
std::string encode_run_lengths(std::span<const std::uint64_t> runs);

/// By nearest neighbour. Throws FormatError unless the runs cover `change.from` exactly, and
/// UnsupportedAnnotation for more than max_mask_runs.
RunLengths transform_run_lengths(std::span<const std::uint64_t> runs, const ImageTransform& change);

std::uint64_t foreground_pixels(std::span<const std::uint64_t> runs);

}  // namespace shard::labels
