// The ImageProcessor's calls for the loader: crops, full-size images and masks.
#include <algorithm>

#include "media/image/crop.h"
#include "media/image/decoder.h"
#include "media/image/image_processor.h"

namespace shard::image {

std::optional<Issue> ImageProcessor::decode_crop(std::string_view file, const Location& where,
                                                 const std::function<CropSpec(Size)>& choose,
                                                 std::span<std::byte> rgb,
                                                 const PixelFormat& format) try {
  const auto decoder = open_image(file, options_.max_pixels);
  const Size size = decoder->info.size;
  const auto lease =
      pixel_memory_.lease(decoder->work_bytes() + (2 * sizeof(Rgba) * size.pixels()), where);
  const CropSpec crop = choose(size);
  scale_to_rgb(read_with_surroundings(*decoder, crop), crop.size, crop.mirrored, rgb, crop.filter,
               format);
  if (decoder->info.has_lost_range) return Issue{IssueCode::deep_samples, "16"};
  return std::nullopt;
} catch (const BadImage& bad) {
  return root_cause(file, bad.issue);
}

std::optional<Issue> ImageProcessor::decode_full_size(std::string_view file, const Location& where,
                                                      const Placement& place,
                                                      const PixelFormat& format) try {
  const auto decoder = open_image(file, options_.max_pixels);
  const Size size = decoder->info.size;
  const auto [out, mirrored] = place(size);
  const bool is_direct = format.is_plain_rgb() && !mirrored;
  const std::uint64_t plane_bytes =
      is_direct ? 0 : 3 * round_up(size.width, Plane::alignment) * size.height;
  const auto lease = pixel_memory_.lease(
      decoder->work_bytes() + std::max(decoder->rgb_bytes(), plane_bytes), where);
  decoder->read_rgb(out.first(3 * size.pixels()));
  if (!is_direct) write_pixels(split_rgb(out, size, mirrored), false, size, format, out);
  if (decoder->info.has_lost_range) return Issue{IssueCode::deep_samples, "16"};
  return std::nullopt;
} catch (const BadImage& bad) {
  return root_cause(file, bad.issue);
}

std::optional<Issue> ImageProcessor::decode_mask(std::string_view file, const Location& where,
                                                 const std::function<void(const Mask&)>& take) try {
  const auto decoder = open_image(file, options_.max_pixels);
  const auto lease = pixel_memory_.lease(
      decoder->work_bytes() + (3 * sizeof(Rgba) * decoder->info.size.pixels()), where);
  const Mask mask = decoder->read_mask();
  if (decoder->info.has(IssueCode::animated))
    return Issue{IssueCode::unchecked, "a stack of several frames"};
  take(mask);
  return std::nullopt;
} catch (const BadImage& bad) {
  return root_cause(file, bad.issue);
}

}  // namespace shard::image
