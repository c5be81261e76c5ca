// LibjpegPeer: the plain libjpeg calls that our hand-written JPEG code is timed against.
#pragma once

#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <array>
#include <string_view>
#include <vector>

#include "media/image/jpeg/libjpeg.h"

namespace shard::bench {

/// Reuses its decompressor and its buffer for all files. An error in libjpeg ends the program.
class LibjpegPeer {
 public:
  LibjpegPeer() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_create_decompress(&jpeg_);
  }
  LibjpegPeer(const LibjpegPeer&) = delete;
  LibjpegPeer& operator=(const LibjpegPeer&) = delete;
  ~LibjpegPeer() { jpeg_destroy_decompress(&jpeg_); }

  /// The least work that still decodes every code: 1/8 scale, and only the luma plane.
  bool validate(std::string_view file) {
    read_header(file, DCTSIZE);
    jpeg_.out_color_space = JCS_GRAYSCALE;
    jpeg_.do_block_smoothing = FALSE;
    jpeg_start_decompress(&jpeg_);
    read_rows(jpeg_.output_height);
    jpeg_finish_decompress(&jpeg_);
    return errors_.num_warnings == 0;
  }

  /// Decodes all planes without upsampling or colour conversion. row() then gives the luma.
  void read_planes(std::string_view file, unsigned reduction) {
    read_header(file, reduction);
    jpeg_.raw_data_out = TRUE;
    jpeg_start_decompress(&jpeg_);
    // Each plane gets room for the luma and a further MCU.
    const std::size_t height = jpeg_.output_height + max_mcu_side;
    const auto planes = static_cast<std::size_t>(jpeg_.num_components);
    make_rows(jpeg_.output_width + max_mcu_side, planes * height);
    std::array<JSAMPARRAY, MAX_COMPONENTS> next{};
    for (std::size_t i = 0; i < planes; ++i) next[i] = &rows_[i * height];
    while (jpeg_.output_scanline < jpeg_.output_height) {
      jpeg_read_raw_data(&jpeg_, next.data(), max_mcu_side);
      for (std::size_t i = 0; i < planes; ++i) {
        next[i] += std::ptrdiff_t{jpeg_.comp_info[i].v_samp_factor} *
                   image::scaled_block_side(jpeg_.comp_info[i]);
      }
    }
    jpeg_finish_decompress(&jpeg_);
  }

  [[nodiscard]] const std::uint8_t* row(std::size_t y) const { return rows_[y]; }

 private:
  static constexpr unsigned max_mcu_side = MAX_SAMP_FACTOR * DCTSIZE;

  void read_header(std::string_view file, unsigned reduction) {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&jpeg_, TRUE);
    jpeg_.scale_denom = reduction;
  }

  void make_rows(std::size_t row_bytes, std::size_t count) {
    samples_.resize(std::max(samples_.size(), row_bytes * count));
    rows_.resize(count);
    for (std::size_t y = 0; y < count; ++y) rows_[y] = &samples_[y * row_bytes];
  }

  void read_rows(JDIMENSION count) {
    make_rows(jpeg_.output_width * static_cast<std::size_t>(jpeg_.output_components), count);
    for (JDIMENSION y = 0; y < count;) y += jpeg_read_scanlines(&jpeg_, &rows_[y], count - y);
  }

  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
  std::vector<JSAMPLE> samples_;
  std::vector<JSAMPROW> rows_;
};

}  // namespace shard::bench
