// Splits pixels into planes, and takes a crop from those through scaling to its output.
#include "media/image/crop.h"

#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "media/image/scale.h"

namespace shard::image {
namespace {

SHARD_KERNEL void split_row(const Rgba* __restrict in, std::size_t width,
                            std::uint8_t* __restrict red, std::uint8_t* __restrict green,
                            std::uint8_t* __restrict blue) {
  for (std::size_t x = 0; x < width; ++x) {
    const auto pixel = load<std::uint32_t>(&in[x]);
    red[x] = static_cast<std::uint8_t>(pixel);
    green[x] = static_cast<std::uint8_t>(pixel >> 8);
    blue[x] = static_cast<std::uint8_t>(pixel >> 16);
  }
}

SHARD_KERNEL void split_rgb_row(const std::byte* __restrict in, std::size_t width,
                                std::uint8_t* __restrict red, std::uint8_t* __restrict green,
                                std::uint8_t* __restrict blue) {
  for (std::size_t x = 0; x < width; ++x) {
    red[x] = static_cast<std::uint8_t>(in[3 * x]);
    green[x] = static_cast<std::uint8_t>(in[(3 * x) + 1]);
    blue[x] = static_cast<std::uint8_t>(in[(3 * x) + 2]);
  }
}

SHARD_KERNEL void mirror_row(std::uint8_t* row, std::size_t width) {
  std::reverse(row, row + width);
}

}  // namespace

DecodedCrop make_rgb_crop(Size size, const Box& box) {
  const auto [left, columns] = covered_pixels(box.left, box.width, size.width);
  const auto [top, rows] = covered_pixels(box.top, box.height, size.height);
  DecodedCrop decoded;
  while (decoded.planes.size() < 3) decoded.planes.emplace_back(columns, rows);
  decoded.boxes.fill({box.left - left, box.top - top, box.width, box.height});
  return decoded;
}

void write_crop_row(const Rgba* pixels, const DecodedCrop& decoded, std::size_t y) {
  const Planes& planes = decoded.planes;
  dispatch<split_row>(pixels, planes[0].width(), planes[0].row(y), planes[1].row(y),
                      planes[2].row(y));
}

DecodedCrop split_crop(Size size, const Box& box,
                       const std::function<const Rgba*(std::uint32_t)>& row) {
  const std::uint32_t left = covered_pixels(box.left, box.width, size.width).first;
  const auto [top, rows] = covered_pixels(box.top, box.height, size.height);
  DecodedCrop decoded = make_rgb_crop(size, box);
  for (std::uint32_t y = 0; y < rows; ++y) write_crop_row(row(top + y) + left, decoded, y);
  return decoded;
}

Planes split_rgb(Bytes rgb, Size size, bool mirrored) {
  Planes planes;
  while (planes.size() < 3) planes.emplace_back(size.width, size.height);
  for (std::size_t y = 0; y < size.height; ++y) {
    dispatch<split_rgb_row>(&rgb[3 * y * size.width], size.width, planes[0].row(y),
                            planes[1].row(y), planes[2].row(y));
    for (std::size_t i = 0; mirrored && i < 3; ++i)
      dispatch<mirror_row>(planes[i].row(y), size.width);
  }
  return planes;
}

DecodedCrop read_with_surroundings(ImageDecoder& decoder, const CropSpec& crop) {
  if (!crop.uses_surroundings) return decoder.read_crop(crop);
  const double reach = crop.filter == ResizeFilter::bicubic ? 2 : 1;
  const auto widen = [&](double& begin, double& extent, std::uint32_t& outputs, double limit) {
    // The filter's reach is in output pixels, or in samples of halved chroma.
    const double step = extent / outputs;
    const double margin = reach * std::max(step, 2.0);
    const double end = std::min(begin + extent + margin, limit);
    begin = std::max(begin - margin, 0.0);
    extent = end - begin;
    outputs = std::max(outputs, static_cast<std::uint32_t>(extent / step));  // for the DCT scale
  };
  CropSpec wider = crop;
  Box& outer = wider.box;
  widen(outer.left, outer.width, wider.size.width, decoder.info.size.width);
  widen(outer.top, outer.height, wider.size.height, decoder.info.size.height);
  DecodedCrop decoded = decoder.read_crop(wider);
  decoded.part = {(crop.box.left - outer.left) / outer.width,
                  (crop.box.top - outer.top) / outer.height, crop.box.width / outer.width,
                  crop.box.height / outer.height};
  return decoded;
}

void scale_to_rgb(const DecodedCrop& decoded, Size size, bool mirrored, std::span<std::byte> rgb,
                  ResizeFilter filter, const PixelFormat& format) {
  write_pixels(scale_crop(decoded, size, mirrored, filter), decoded.is_ycbcr, size, format, rgb);
}

}  // namespace shard::image
