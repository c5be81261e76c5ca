// Decodes only a cropped area of a JPEG, with libjpeg's cropping and DCT scaling.
#include "media/image/crop.h"
#include "media/image/decoder.h"
#include "media/image/jpeg/fast_paths.h"
#include "media/image/jpeg/libjpeg.h"

namespace shard::image {
namespace {

/// Before 3.0, libjpeg-turbo crops with the wrong colours if chroma is sampled 4x2 or 2x4. Only the
/// usual samplings are left to it: gray, 4:4:4, 4:2:2, 4:4:0 and 4:2:0.
bool has_usual_sampling(const jpeg_decompress_struct& jpeg) {
  for (int i = 0; i < jpeg.num_components; ++i) {
    const jpeg_component_info& component = jpeg.comp_info[i];
    if (std::max(component.h_samp_factor, component.v_samp_factor) > (i == 0 ? 2 : 1)) return false;
  }
  return true;
}

DecodedCrop read_rows(JpegReader& reader, const Box& box) {
  jpeg_decompress_struct& jpeg = reader.jpeg;
  const std::pair rows = covered_pixels(box.top, box.height, jpeg.output_height);
  // Chroma is interpolated, so the outermost columns need their neighbours.
  const double from = std::max(box.left - 2, 0.0);
  std::pair columns = covered_pixels(from, box.left + box.width + 2 - from, jpeg.output_width);
  reader.guard([&] {
    jpeg_crop_scanline(&jpeg, &columns.first, &columns.second);
    jpeg_skip_scanlines(&jpeg, rows.first);
  });
  Raster row({columns.second, 1});
  const auto next_row = [&](std::uint32_t /*y*/) {
    JSAMPROW samples = row.row(0)->data();
    reader.guard([&] { jpeg_read_scanlines(&jpeg, &samples, 1); });
    return row.row(0);
  };
  return split_crop({columns.second, jpeg.output_height},
                    {box.left - columns.first, box.top, box.width, box.height}, next_row);
}

}  // namespace

std::optional<DecodedCrop> read_jpeg_crop(std::string_view file, const CropSpec& crop) try {
  JpegWarnings warnings;
  JpegReader reader(file, warnings);
  const Box& box = crop.box;
  const unsigned factor = dct_reduction(
      {static_cast<std::uint32_t>(box.width), static_cast<std::uint32_t>(box.height)}, crop.size);
  reader.guard([&] { jpeg_read_header(&reader.jpeg, TRUE); });
  if (!has_usual_sampling(reader.jpeg)) return std::nullopt;
  reader.guard([&] {
    reader.jpeg.scale_denom = factor;
    reader.jpeg.out_color_space = JCS_EXT_RGBX;
    jpeg_start_decompress(&reader.jpeg);
  });
  DecodedCrop decoded = read_rows(
      reader, {box.left / factor, box.top / factor, box.width / factor, box.height / factor});
  if (warnings.file_ended || !warnings.skipped.empty()) return std::nullopt;
  return decoded;
} catch (const BadImage&) {
  return std::nullopt;
}

}  // namespace shard::image
