// Integer colour conversion, and CMYK profiles through Little CMS.
#include "media/image/colour.h"

#include <lcms2.h>

#include "base/owned.h"
#include "formats/common/cpu_dispatch.h"

namespace shard::image {
namespace {

/// Rounded to the nearest.
constexpr int divide_by_255(int value) { return (value + 128 + ((value + 128) >> 8)) >> 8; }

/// With `gray`, `blue` and `red` are not used.
template <bool blends, bool gray>
SHARD_KERNEL void convert_pixels(const Rgba* __restrict in, std::size_t width, Rgba background,
                                 std::uint8_t* __restrict luma, std::uint8_t* __restrict blue,
                                 std::uint8_t* __restrict red) {
  constexpr int half = 1 << 15;
  constexpr int neutral = (128 << 16) + half - 1;
  for (std::size_t x = 0; x < width; ++x) {
    const auto pixel = load<std::uint32_t>(in + x);
    const auto alpha = static_cast<int>(pixel >> 24);
    std::array<int, 3> colour;
    for (std::size_t i = 0; i < colour.size(); ++i) {
      const auto value = static_cast<int>((pixel >> (8 * i)) & 255);
      colour[i] = blends ? divide_by_255((value * alpha) + (background[i] * (255 - alpha))) : value;
    }
    const auto [r, g, b] = colour;
    // JFIF's matrix, in sixteen binary places.
    luma[x] = static_cast<std::uint8_t>(((19595 * r) + (38470 * g) + (7471 * b) + half) >> 16);
    if constexpr (!gray) {
      blue[x] =
          static_cast<std::uint8_t>(((32768 * b) - (11059 * r) - (21709 * g) + neutral) >> 16);
      red[x] = static_cast<std::uint8_t>(((32768 * r) - (27439 * g) - (5329 * b) + neutral) >> 16);
    }
  }
}

template <bool gray>
SHARD_KERNEL void convert_row(const Rgba* in, std::size_t width, Rgba background,
                              std::uint8_t* luma, std::uint8_t* blue, std::uint8_t* red) {
  std::uint32_t in_all = ~0U;
  for (std::size_t x = 0; x < width; ++x) in_all &= load<std::uint32_t>(in + x);
  if (in_all >> 24 == 255) {
    convert_pixels<false, gray>(in, width, background, luma, blue, red);
  } else {
    convert_pixels<true, gray>(in, width, background, luma, blue, red);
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

Planes make_planes(Size size, bool gray) {
  Planes planes;
  while (planes.size() < (gray ? 1U : 3U)) planes.emplace_back(size.width, size.height);
  return planes;
}

void write_planes_row(const Rgba* pixels, Rgba background, const Planes& planes, std::size_t y) {
  const std::size_t width = planes[0].width();
  if (planes.size() == 1) {
    dispatch<convert_row<true>>(pixels, width, background, planes[0].row(y), nullptr, nullptr);
  } else {
    dispatch<convert_row<false>>(pixels, width, background, planes[0].row(y), planes[1].row(y),
                                 planes[2].row(y));
  }
}

Planes to_planes(const Raster& raster, Rgba background, bool gray) {
  Planes planes = make_planes(raster.size, gray);
  for (std::size_t y = 0; y < raster.size.height; ++y)
    write_planes_row(raster.row(y), background, planes, y);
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
