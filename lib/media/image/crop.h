// The loader's crops: from decoded pixels to RGB of the requested size.
#pragma once

#include <span>

#include "media/image/decoder.h"
#include "media/image/pixel_format.h"

namespace shard::image {

/// Planes of red, green and blue for the pixels that `box` covers in an image of `size`.
/// `row` is called for each of their rows, from the top, and gives the image's whole row.
DecodedCrop split_crop(Size size, const Box& box,
                       const std::function<const Rgba*(std::uint32_t y)>& row);

/// The two steps of split_crop(), for a decoder that makes only the pixels that `box` covers.
DecodedCrop make_rgb_crop(Size size, const Box& box);
void write_crop_row(const Rgba* pixels, const DecodedCrop& decoded, std::size_t y);

/// Planes of red, green and blue for a whole image of three bytes a pixel.
Planes split_rgb(Bytes rgb, Size size, bool mirrored);

/// The decoder's read_crop(), with the surroundings if the crop uses them.
DecodedCrop read_with_surroundings(ImageDecoder& decoder, const CropSpec& crop);

/// Resamples a crop with an antialiased filter, as torchvision does. Colours are converted
/// last, when there are fewest of them.
void scale_to_rgb(const DecodedCrop& decoded, Size size, bool mirrored, std::span<std::byte> rgb,
                  ResizeFilter filter = ResizeFilter::bilinear, const PixelFormat& format = {});

}  // namespace shard::image
