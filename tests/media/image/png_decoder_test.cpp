// Tests that the PNG decoder's fast paths give what libpng gives, and that libpng has the last
// word.
#include "formats/png/chunks.h"
#include "formats/png/decode.h"
#include "media/image/codecs/png_rows.h"
#include "media/image/colour.h"
#include "media/image/crop.h"
#include "media/image/decoder.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

std::string png_sample(std::string_view path) { return slurp(Path(SHARD_TEST_DATA) / path); }

image::Raster libpng_raster(std::string_view file, image::Size size) {
  image::Raster raster(size);
  image::read_png_rgba(file, &raster);
  return raster;
}

std::string joined_planes(const image::Planes& planes) {
  std::string samples;
  for (const image::Plane& plane : planes) {
    for (std::size_t y = 0; y < plane.height(); ++y)
      samples.append(reinterpret_cast<const char*>(plane.row(y)), plane.width());
  }
  return samples;
}

/// libpng only warns about data after the end of the zlib stream.
std::string with_surplus_data(std::string file) {
  return file.insert(file.size() - encode_png_chunk("IEND", "").size(),
                     encode_png_chunk("IDAT", "x"));
}

TEST_CASE("a PNG gives libpng's raster, planes and crops, whether or not the fast path accepts it",
          "[png]") {
  const std::string name =
      GENERATE("images/odd_really_png.jpg", "images/odd_transparent_palette.png",
               "images/odd_transparent_rgba.png", "images/odd_rgb16.png", "fuzz/png/gray-large",
               "fuzz/png/palette-interlaced");
  const bool is_doubted = GENERATE(false, true);
  CAPTURE(name, is_doubted);
  const std::string file = is_doubted ? with_surplus_data(png_sample(name)) : png_sample(name);
  REQUIRE(png::validate(png::parse_layout(file).value()) == !is_doubted);

  const auto decoder = image::open_png(file, 1 << 20);
  const image::Size size = decoder->info.size;
  const image::Raster expected = libpng_raster(file, size);
  image::Raster raster(size);
  decoder->read(nullptr);
  decoder->read(&raster);
  CHECK((raster.pixels == expected.pixels));

  const image::Rgba background{10, 200, 30, 255};
  const bool is_gray = decoder->info.has(IssueCode::grayscale);
  CHECK((joined_planes(decoder->read_planes(size, size, background)) ==
         joined_planes(image::to_planes(expected, background, is_gray))));

  const image::Box box{2.5, 3, size.width / 2.0, size.height / 3.0};
  const auto row = [&](std::uint32_t y) { return expected.row(y); };
  CHECK((joined_planes(image::open_png(file, 1 << 20)->read_crop({box, {8, 8}}).planes) ==
         joined_planes(image::split_crop(size, box, row).planes)));
}

TEST_CASE("a compressed PNG chunk is inflated up to one byte past the limit", "[png]") {
  const std::string text(100'000, 'a');
  const std::string encoded =
      encode_png_chunk("zTXt", std::string("key\0\0", 5) + deflate_png_data(text));
  std::string_view rest = encoded;
  const PngChunk chunk = take_png_chunk(rest).value();
  CHECK((chunk.inflated(text.size()) == text));
  CHECK(chunk.inflated(999) == text.substr(0, 1000));
}

}  // namespace
}  // namespace shard::test
