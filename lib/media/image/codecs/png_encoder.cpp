// The PNG encoder, on libpng's simplified interface.
#include <png.h>

#include "formats/png/chunks.h"
#include "media/image/colour.h"
#include "media/image/decoder.h"
#include "media/image/encoders.h"

namespace shard::image {

std::string encode_png(const Raster& raster, bool gray, bool alpha, const ImageTags& tags) {
  std::vector<std::uint8_t> samples;
  for (const Rgba& pixel : raster.pixels) {
    samples.insert(samples.end(), pixel.begin(), pixel.begin() + (gray ? 1 : 3));
    if (alpha) samples.push_back(pixel[3]);
  }
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = raster.size.width,
                .height = raster.size.height,
                .format = (gray ? 0 : PNG_FORMAT_FLAG_COLOR) | (alpha ? PNG_FORMAT_FLAG_ALPHA : 0)};
  std::string encoded(PNG_IMAGE_PNG_SIZE_MAX(png), '\0');
  std::size_t size = encoded.size();
  if (png_image_write_to_memory(&png, encoded.data(), &size, 0, samples.data(), 0, nullptr) == 0) {
    throw BadImage(IssueCode::corrupt, static_cast<const char*>(png.message));
  }

  // The simplified interface takes no tags and declares sRGB, so its metadata is replaced.
  std::string out = encoded.substr(0, png_signature_bytes);
  std::string_view rest = std::string_view(encoded).substr(0, size).substr(png_signature_bytes);
  while (const std::optional<PngChunk> chunk = take_png_chunk(rest)) {
    if (chunk->type.starts_with('I')) out += chunk->whole;
    if (chunk->type != "IHDR") continue;
    if (profile_matches(tags.profile, gray))
      out += encode_png_chunk("iCCP", std::string("ICC\0\0", 5) + deflate_png_data(tags.profile));
    if (!tags.orientation.is_upright())
      out += encode_png_chunk("eXIf", encode_exif(tags.orientation));
  }
  return out;
}

}  // namespace shard::image
