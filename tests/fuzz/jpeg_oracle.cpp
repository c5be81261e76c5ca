// Decodes a JPEG with our fast paths and with libjpeg, so that tests can compare them.
#include "jpeg_oracle.h"

#include <csetjmp>
#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <vector>

#include "formats/jpeg/baseline.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/progressive.h"

namespace shard::test {

bool walk_accepts(std::string_view file) {
  return file.starts_with("\xff\xd8") && jpeg::is_certainly_decodable(jpeg::parse_structure(file));
}

bool progressive_walk_accepts(std::string_view file) {
  return file.starts_with("\xff\xd8") &&
         jpeg::is_certainly_decodable_progressive(jpeg::parse_structure(file));
}

bool decoder_accepts(std::string_view file) {
  if (!file.starts_with("\xff\xd8")) return false;
  const jpeg::Structure structure = jpeg::parse_structure(file);
  if (!jpeg::has_baseline_scan(structure)) return false;
  const jpeg::McuArea whole{.columns = static_cast<std::uint32_t>(jpeg::mcus_per_row(structure)),
                            .rows = static_cast<std::uint32_t>(jpeg::mcu_rows(structure))};
  constexpr auto all = jpeg::Coefficients::all;
  return jpeg::read_coefficients(structure, whole, {all, all, all}, [](auto, auto, auto) {});
}

bool libjpeg_accepts(std::string_view file, unsigned reduction, const LumaSink& take) {
  std::vector<JSAMPLE> pixels(std::size_t{4} * 65536);
  std::jmp_buf escape;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &escape};
  errors.error_exit = [](j_common_ptr failed) {
    std::longjmp(*static_cast<std::jmp_buf*>(failed->client_data), 1);
  };
  errors.emit_message = [](j_common_ptr warned, int level) {
    if (level < 0) warned->err->error_exit(warned);
  };
  if (setjmp(escape) != 0) {
    jpeg_destroy_decompress(&jpeg);
    return false;
  }
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg.scale_denom = reduction;
  if (take) jpeg.out_color_space = JCS_GRAYSCALE;
  jpeg_start_decompress(&jpeg);
  for (JSAMPROW row = pixels.data(); jpeg.output_scanline < jpeg.output_height;) {
    jpeg_read_scanlines(&jpeg, &row, 1);
    if (take) take({row, jpeg.output_width});
  }
  jpeg_finish_decompress(&jpeg);
  jpeg_destroy_decompress(&jpeg);
  return true;
}

}  // namespace shard::test
