// The loader's crops and masks are the same on every CPU.
#include "media/image/crop.h"

#include <algorithm>
#include <random>
#include <utility>

#include "formats/common/cpu_dispatch.h"
#include "support/catch.h"

namespace shard::image {
namespace {

template <class Compute>
void check_same_without_avx2(Compute compute) {
  const auto best = compute();
  const bool before = std::exchange(uses_avx2, false);
  const auto portable = compute();
  uses_avx2 = before;
  CHECK((best == portable));
}

Size random_crop_size(std::mt19937& random) {
  const auto side = [&] { return static_cast<std::uint32_t>(1 + (random() % 150)); };
  return {side(), side()};
}

TEST_CASE("crops in every format are the same on every CPU", "[image]") {
  const PixelFormat format{GENERATE(ValueType::uint8, ValueType::float16, ValueType::float32),
                           GENERATE(false, true),
                           {0.485F, 0.456F, 0.406F},
                           {0.229F, 0.224F, 0.225F}};
  const ResizeFilter filter = GENERATE(ResizeFilter::bilinear, ResizeFilter::bicubic);
  std::mt19937 random(5);
  for (int trial = 0; trial < 12; ++trial) {
    const Size from = random_crop_size(random);
    const Size to = trial == 0 ? Size{1, 1} : random_crop_size(random);
    std::vector<std::byte> rgb(3 * from.pixels());
    for (std::byte& level : rgb) level = static_cast<std::byte>(random());
    check_same_without_avx2([&] {
      DecodedCrop decoded{split_rgb(rgb, from, trial % 5 == 0), {}, trial % 2 == 0};
      decoded.boxes.fill({0, 0, static_cast<double>(from.width), static_cast<double>(from.height)});
      std::vector<std::byte> out(format.bytes(to));
      scale_to_rgb(decoded, to, trial % 3 == 0, out, filter, format);
      return out;
    });
  }
}

TEST_CASE("a mask's values are the same on every CPU", "[image]") {
  std::mt19937 random(6);
  Raster raster({77, 1});
  for (Rgba& pixel : raster.pixels) pixel.fill(static_cast<std::uint8_t>(random()));
  check_same_without_avx2([&] {
    Mask mask(raster.size);
    CHECK_THROWS_AS(mask.set_row(0, raster.row(0), true), BadImage);
    mask.set_row(0, raster.row(0), false);
    CHECK(mask.largest() == std::ranges::max(raster.pixels)[0]);
    return mask.values;
  });
}

}  // namespace
}  // namespace shard::image
