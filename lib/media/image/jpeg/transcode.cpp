// Lossless JPEG rewriting: copies the DCT coefficients, and mirrors or transposes them.
#include "media/image/jpeg/fast_paths.h"
#include "media/image/jpeg/libjpeg.h"

namespace shard::image {
namespace {

using Arrays = std::array<jvirt_barray_ptr, MAX_COMPONENTS>;

j_common_ptr common(jpeg_decompress_struct& jpeg) { return reinterpret_cast<j_common_ptr>(&jpeg); }

bool can_rotate(const jpeg_decompress_struct& jpeg, Orientation rotation) {
  const auto fits = [](JDIMENSION side, int sampling) {
    return side % static_cast<JDIMENSION>(sampling * DCTSIZE) == 0;
  };
  return (!rotation.mirrors_columns() || fits(jpeg.image_width, jpeg.max_h_samp_factor)) &&
         (!rotation.mirrors_rows() || fits(jpeg.image_height, jpeg.max_v_samp_factor));
}

/// A component's size in blocks, to whole MCUs.
Size blocks_of(const jpeg_component_info& component) {
  const auto whole = [](JDIMENSION blocks, int sampling) {
    return static_cast<JDIMENSION>(round_up(blocks, static_cast<JDIMENSION>(sampling)));
  };
  return {whole(component.width_in_blocks, component.h_samp_factor),
          whole(component.height_in_blocks, component.v_samp_factor)};
}

/// Mirroring a block negates its odd frequencies along that axis.
void rotate_block(const JCOEF* in, JCOEF* out, Orientation rotation) {
  for (int v = 0; v < DCTSIZE; ++v) {
    for (int u = 0; u < DCTSIZE; ++u) {
      const bool negated =
          (rotation.mirrors_columns() && u % 2 == 1) != (rotation.mirrors_rows() && v % 2 == 1);
      const JCOEF value = in[(v * DCTSIZE) + u];
      out[rotation.swaps_axes() ? (u * DCTSIZE) + v : (v * DCTSIZE) + u] =
          static_cast<JCOEF>(negated ? -value : value);
    }
  }
}

void rotate_component(jpeg_decompress_struct& jpeg, jvirt_barray_ptr from, jvirt_barray_ptr to,
                      Size blocks, Orientation rotation) {
  const Size rotated = blocks.rotated(rotation);
  for (JDIMENSION y = 0; y < rotated.height; ++y) {
    JBLOCKROW out = jpeg.mem->access_virt_barray(common(jpeg), to, y, 1, TRUE)[0];
    for (JDIMENSION x = 0; x < rotated.width; ++x) {
      auto [column, row] = Size{x, y}.rotated(rotation);
      if (rotation.mirrors_columns()) column = blocks.width - 1 - column;
      if (rotation.mirrors_rows()) row = blocks.height - 1 - row;
      rotate_block(jpeg.mem->access_virt_barray(common(jpeg), from, row, 1, FALSE)[0][column],
                   out[x], rotation);
    }
  }
}

void swap_axes(jpeg_compress_struct& jpeg) {
  std::swap(jpeg.image_width, jpeg.image_height);
#if JPEG_LIB_VERSION >= 70
  std::swap(jpeg.jpeg_width, jpeg.jpeg_height);
#endif
  std::swap(jpeg.X_density, jpeg.Y_density);
  for (auto& component : std::span(jpeg.comp_info, static_cast<std::size_t>(jpeg.num_components))) {
    std::swap(component.h_samp_factor, component.v_samp_factor);
  }
  for (JQUANT_TBL* table : jpeg.quant_tbl_ptrs) {
    for (int v = 0; table != nullptr && v < DCTSIZE; ++v) {
      for (int u = 0; u < v; ++u) {
        std::swap(table->quantval[(v * DCTSIZE) + u], table->quantval[(u * DCTSIZE) + v]);
      }
    }
  }
}

}  // namespace

std::optional<std::string> transcode_jpeg(std::string_view file, Orientation rotation,
                                          const std::vector<jpeg::Segment>& metadata) {
  JpegWarnings known;
  JpegReader reader(file, known);
  jpeg_decompress_struct& in = reader.jpeg;
  reader.guard([&] { jpeg_read_header(&in, TRUE); });
  if (!can_rotate(in, rotation)) return std::nullopt;

  Arrays rotated{};
  const auto components = static_cast<std::size_t>(in.num_components);
  reader.guard([&] {
    for (std::size_t i = 0; i < components; ++i) {
      const Size blocks = blocks_of(in.comp_info[i]).rotated(rotation);
      rotated[i] = in.mem->request_virt_barray(common(in), JPOOL_IMAGE, FALSE, blocks.width,
                                               blocks.height, MAX_SAMP_FACTOR);
    }
    const jvirt_barray_ptr* stored = jpeg_read_coefficients(&in);
    for (std::size_t i = 0; i < components; ++i) {
      rotate_component(in, stored[i], rotated[i], blocks_of(in.comp_info[i]), rotation);
    }
  });

  JpegWriter writer;
  writer.guard([&] {
    jpeg_copy_critical_parameters(&in, &writer.jpeg);
    if (rotation.swaps_axes()) swap_axes(writer.jpeg);
    writer.jpeg.optimize_coding = TRUE;
    jpeg_write_coefficients(&writer.jpeg, rotated.data());
  });
  for (const jpeg::Segment& segment : metadata)
    writer.write_marker(segment.marker, segment.payload);
  return writer.finish();
}

}  // namespace shard::image
