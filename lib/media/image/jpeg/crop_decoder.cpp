#include "media/image/jpeg/crop_decoder.h"

#include "media/image/issue.h"
#include "media/image/jpeg/libjpeg.h"
#include "media/image/jpeg/plane_decoder.h"

namespace shard::image {
namespace {

Patch read_rows(JpegReader& reader, const Box& box) {
  jpeg_decompress_struct& jpeg = reader.jpeg;
  const std::pair rows = touched(box.top, box.height, jpeg.output_height);
  // Chroma is interpolated, so the outermost columns need their neighbours.
  const double from = std::max(box.left - 2, 0.0);
  std::pair columns = touched(from, box.left + box.width + 2 - from, jpeg.output_width);
  reader.guard([&] {
    jpeg_crop_scanline(&jpeg, &columns.first, &columns.second);
    jpeg_skip_scanlines(&jpeg, rows.first);
  });
  Patch patch(columns.second, rows.second,
              {box.left - columns.first, box.top - rows.first, box.width, box.height});
  std::vector<JSAMPROW> places(rows.second);
  for (std::size_t y = 0; y < places.size(); ++y) places[y] = patch.pixels.row(y);
  reader.guard([&] {
    for (JDIMENSION y = 0; y < rows.second;) {
      y += jpeg_read_scanlines(&jpeg, &places[y], rows.second - y);
    }
  });
  return patch;
}

}  // namespace

std::optional<Patch> read_jpeg_patch(std::string_view file, const View& view) try {
  JpegWarnings warnings;
  JpegReader reader(file, warnings);
  const Box& box = view.box;
  const unsigned factor = dct_reduction(
      {static_cast<std::uint32_t>(box.width), static_cast<std::uint32_t>(box.height)}, view.size);
  reader.guard([&] {
    jpeg_read_header(&reader.jpeg, TRUE);
    reader.jpeg.scale_denom = factor;
    reader.jpeg.out_color_space = JCS_EXT_RGBX;
    jpeg_start_decompress(&reader.jpeg);
  });
  Patch patch = read_rows(
      reader, {box.left / factor, box.top / factor, box.width / factor, box.height / factor});
  if (warnings.file_ended || !warnings.skipped.empty()) return std::nullopt;
  return patch;
} catch (const BadImage&) {
  return std::nullopt;
}

}  // namespace shard::image
