// The conversion of AVIF frames gives the same pixels with and without AVX2.
#include <random>
#include <utility>

#include "media/avif/yuv.h"
#include "support/catch.h"
#include "support/cpu_version.h"

namespace shard::avif {

TEST_CASE("AVIF frames convert to the same pixels on every CPU") {
  const image::Size size{67, 5};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<std::uint16_t> samples(4 * size.pixels());
  for (unsigned variant = 0; variant < 24; ++variant) {
    YuvFrame frame{.width = size.width,
                   .height = size.height,
                   .depth = 8 + (2 * (variant % 3)),
                   .halves_columns = variant % 4 > 0,
                   .halves_rows = variant % 4 > 1,
                   .is_full_range = variant < 12,
                   .matrix = variant % 2 == 0 ? 1U : 6U};
    const unsigned mask = frame.depth == 8 ? 0xFFFF : (1U << frame.depth) - 1;
    for (std::uint16_t& sample : samples) sample = static_cast<std::uint16_t>(random() & mask);
    for (std::size_t i = 0; i < 4; ++i) {
      frame.channels.at(i) = {reinterpret_cast<const std::uint8_t*>(&samples[i * size.pixels()]),
                              sizeof(std::uint16_t) * size.width};
    }
    image::Raster best(size);
    image::Raster portable(size);
    to_rgba(frame, best);
    const test::CpuVersion version(false);
    to_rgba(frame, portable);
    CHECK(best.pixels == portable.pixels);
    CHECK(best.pixels != image::Raster(size).pixels);
  }
}

}  // namespace shard::avif
