// Decodes a JPEG with our fast paths and with libjpeg, so that tests can compare them.
#include "jpeg_oracle.h"

#include <csetjmp>
#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <vector>

#include "formats/common/crc32c.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/progressive.h"
#include "formats/jpeg/seek_points.h"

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

bool seek_points_are_harmless(std::string_view file) {
  if (!walk_accepts(file)) return true;
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const std::string points = jpeg::record_seek_points(structure, 100'000).value_or("");
  const auto rows = static_cast<std::uint32_t>(jpeg::mcu_rows(structure));
  const auto columns = static_cast<std::uint32_t>(jpeg::mcus_per_row(structure));
  const auto digest = [&](std::string_view seek_points) {
    constexpr auto all = jpeg::Coefficients::all;
    std::uint64_t sum = 0;  // the blocks come in no particular order
    const auto add = [&](std::size_t component, auto heads, auto blocks) {
      for (std::size_t i = 0; i < heads.size(); ++i) {
        sum +=
            std::uint64_t{crc32c(std::as_bytes(std::span(blocks[i])))} *
            (1 + component + (3 * (heads[i].column + (std::uint64_t{2} * columns * heads[i].row))));
      }
    };
    const jpeg::McuArea area{columns / 4, rows / 3, (columns + 1) / 2, (rows + 1) / 2};
    return jpeg::read_coefficients(structure, area, {all, all, all}, add, seek_points)
               ? std::optional(sum)
               : std::nullopt;
  };
  digest(structure.trailing);  // any points at all must be safe to follow
  return digest(points).has_value() && digest(points) == digest({});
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
