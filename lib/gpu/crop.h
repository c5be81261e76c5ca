// CropImage and MarkedImage: the tables that the crop kernel and the mark kernel read.
#pragma once

#include <cstdint>

namespace shard::gpu {

/// Where the output's columns, or its rows, lie in the source. All numbers are in source pixels.
struct CropAxis {
  float begin = 0;  ///< The outer edge of the first output pixel.
  float step = 1;   ///< The extent of one output pixel.
  int first = 0;    ///< The filter reads only the pixels from `first` to before `end`.
  int end = 0;
};

/// One image of a batch. Both pointers are to device memory.
struct CropImage {
  const std::uint8_t* source = nullptr;  ///< Red, green and blue, without padding.
  void* target = nullptr;
  std::uint32_t source_width = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  CropAxis across;
  CropAxis down;
  bool mirrored = false;
};

/// What all images of a batch share.
struct CropFormat {
  /// The bits of the output value for each channel and level. A table makes every type exact.
  std::uint32_t values[3][256];
  std::uint32_t value_bytes;
  bool channels_first;
  bool is_bicubic;
};

/// Hardware batches have been seen to succeed with images left unwritten. So the output is filled
/// with this byte first, and an image that still ends in it does not count as decoded.
inline constexpr std::uint8_t unwritten_mark = 0xA5;

struct MarkedImage {
  static constexpr std::uint32_t max_tail_bytes = 12;

  const std::uint8_t* tail = nullptr;  ///< The image's last bytes, in device memory.
  std::uint32_t tail_bytes = 0;
  bool is_written = false;  ///< Set by the kernel.
};

}  // namespace shard::gpu
