// encoded_jpeg(): makes test JPEGs with libjpeg, with any of its settings.
#pragma once

#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <cstdlib>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace shard::test {

/// `configure` changes libjpeg's defaults, and must set the size. `fill` makes each row of RGB.
inline std::string encoded_jpeg(
    const std::function<void(jpeg_compress_struct&)>& configure,
    const std::function<void(std::span<JSAMPLE>, std::size_t y)>& fill) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  configure(jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  std::vector<JSAMPLE> pixels(std::size_t{3} * jpeg.image_width);
  for (JSAMPROW row = pixels.data(); jpeg.next_scanline < jpeg.image_height;) {
    fill(pixels, jpeg.next_scanline);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  std::free(bytes);
  return file;
}

}  // namespace shard::test
