// Integer colour conversion, and CMYK profiles through Little CMS.
#include "media/image/colour.h"

#include <lcms2.h>

#include "base/owned.h"
#include "formats/common/cpu_dispatch.h"

namespace shard::image {
namespace {

/// Rounded to the nearest.
constexpr int divide_by_255(int value) { return (value + 128 + ((value + 128) >> 8)) >> 8; }

SHARD_KERNEL void convert_row(const Rgba* __restrict in, std::size_t width, Rgba background,
                              std::uint8_t* __restrict luma, std::uint8_t* __restrict blue,
                              std::uint8_t* __restrict red) {
  constexpr int half = 1 << 15;
  constexpr int neutral = (128 << 16) + half - 1;
  for (std::size_t x = 0; x < width; ++x) {
    const int alpha = in[x][3];
    const int r = divide_by_255((in[x][0] * alpha) + (background[0] * (255 - alpha)));
    const int g = divide_by_255((in[x][1] * alpha) + (background[1] * (255 - alpha)));
    const int b = divide_by_255((in[x][2] * alpha) + (background[2] * (255 - alpha)));
    // JFIF's matrix, in sixteen binary places.
    luma[x] = static_cast<std::uint8_t>(((19595 * r) + (38470 * g) + (7471 * b) + half) >> 16);
    blue[x] = static_cast<std::uint8_t>(((32768 * b) - (11059 * r) - (21709 * g) + neutral) >> 16);
    red[x] = static_cast<std::uint8_t>(((32768 * r) - (27439 * g) - (5329 * b) + neutral) >> 16);
  }
}

bool convert_by_profile(Raster& raster, bool inverted, std::string_view profile) {
  using Profile = Owned<void, cmsCloseProfile>;
  if (profile.empty()) return false;
  const Profile source(
      cmsOpenProfileFromMem(profile.data(), static_cast<cmsUInt32Number>(profile.size())));
  const Profile target(cmsCreate_sRGBProfile());
  if (!source || !target) return false;
  const Owned<void, cmsDeleteTransform> transform(
      cmsCreateTransform(source.get(), inverted ? TYPE_CMYK_8_REV : TYPE_CMYK_8, target.get(),
                         TYPE_RGBA_8, INTENT_PERCEPTUAL, 0));
  if (!transform) return false;
  for (std::size_t y = 0; y < raster.size.height; ++y) {
    cmsDoTransform(transform.get(), raster.row(y), raster.row(y), raster.size.width);
  }
  return true;
}

}  // namespace

Planes to_planes(const Raster& raster, Rgba background, bool gray) {
  Planes planes;
  while (planes.size() < 3) planes.emplace_back(raster.size.width, raster.size.height);
  for (std::size_t y = 0; y < raster.size.height; ++y) {
    dispatch<convert_row>(raster.row(y), raster.size.width, background, planes[0].row(y),
                          planes[1].row(y), planes[2].row(y));
  }
  if (gray) planes.erase(planes.begin() + 1, planes.end());
  return planes;
}

void convert_cmyk(Raster& raster, bool inverted, std::string_view profile) {
  const bool converted = convert_by_profile(raster, inverted, profile);
  const int flip = inverted ? 0 : 255;
  for (Rgba& pixel : raster.pixels) {
    for (std::size_t i = 0; i < 3 && !converted; ++i) {
      pixel[i] = static_cast<std::uint8_t>(divide_by_255((pixel[i] ^ flip) * (pixel[3] ^ flip)));
    }
    pixel[3] = 255;
  }
}

bool profile_matches(std::string_view profile, bool gray) {
  constexpr std::size_t icc_header_bytes = 128;
  constexpr std::size_t colour_space_offset = 16;
  constexpr std::size_t most_that_jpeg_holds = std::size_t{255} * 65519;
  return profile.size() > icc_header_bytes && profile.size() <= most_that_jpeg_holds &&
         profile.substr(colour_space_offset, 4) == (gray ? "GRAY" : "RGB ");
}

Raster make_upright(const Raster& raster, Orientation orientation) {
  Raster upright(raster.size.rotated(orientation));
  for (std::size_t y = 0; y < raster.size.height; ++y) {
    const std::size_t row = orientation.mirrors_rows() ? raster.size.height - 1 - y : y;
    for (std::size_t x = 0; x < raster.size.width; ++x) {
      const std::size_t column = orientation.mirrors_columns() ? raster.size.width - 1 - x : x;
      (orientation.swaps_axes() ? upright.row(column)[row] : upright.row(row)[column]) =
          raster.row(y)[x];
    }
  }
  return upright;
}

}  // namespace shard::image
