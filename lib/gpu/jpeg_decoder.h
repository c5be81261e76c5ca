// GpuJpegDecoder: decodes batches of JPEGs through nvJPEG. This header includes no CUDA header.
#pragma once

#include "gpu/gpu.h"

namespace shard::gpu {

/// The defaults have not been measured. The GPU bundle times other values.
struct JpegTuning {
  /// The most images in one call. It is rounded down to a multiple of the hardware's cores. Without
  /// hardware, nvJPEG does Huffman decoding on the GPU only for more than 50.
  std::size_t batch_images = 60;
  /// nvJPEG's own memory is allocated at the start for images of this side. 0 leaves that out.
  int preallocated_side = 512;
  /// nvJPEG gets an allocator that frees nothing, since freeing waits for the whole device.
  bool keeps_memory = true;
  bool is_strict = false;  ///< Sets NVJPEG_FLAGS_BITSTREAM_STRICT.
  bool allows_hardware = true;
};

struct JpegBackEnd {
  unsigned hardware_cores = 0;  ///< 0 if nvJPEG decodes with kernels instead.
  std::string why_no_hardware;
  /// The GPU may have JPEG units, but something else stands in the way.
  bool is_hardware_blocked = false;
};

struct JpegFile {
  std::string_view content;
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  /// Of its red, green and blue, without padding.
  [[nodiscard]] std::size_t pixel_bytes() const { return std::size_t{3} * width * height; }
  [[nodiscard]] std::size_t aligned_bytes() const { return round_up(pixel_bytes(), 256); }
};

/// For one thread at a time. A call throws Error only if CUDA itself has failed, whatever status
/// nvJPEG gives.
class GpuJpegDecoder {
 public:
  virtual ~GpuJpegDecoder() = default;

  [[nodiscard]] virtual const JpegBackEnd& back_end() const = 0;
  [[nodiscard]] virtual std::size_t batch_images() const = 0;
  /// Whether the back end takes this kind of file, and agrees about its size.
  virtual bool accepts(const JpegFile& file) = 0;
  /// Decodes 1 to batch_images() accepted files, and waits. They follow one another in `scratch`,
  /// each taking its aligned_bytes(). The host must have seen the end of all earlier work on that
  /// device memory. Returns where each file's pixels are, or null if it was not decoded. Such a
  /// file may still be valid, since nvJPEG fails a whole batch for one bad file.
  virtual std::vector<const std::uint8_t*> decode(std::span<const JpegFile> files,
                                                  void* scratch) = 0;
  /// Why decode() last returned a null.
  [[nodiscard]] virtual const std::string& last_failure() const = 0;
};

/// Loads the library, which needs no GPU. Throws Error with what is missing.
void load_nvjpeg();
/// Uses the GPU's JPEG units if it can, and otherwise nvJPEG's kernels. Throws Error.
std::unique_ptr<GpuJpegDecoder> make_jpeg_decoder(const Gpu& gpu, const JpegTuning& tuning = {});

}  // namespace shard::gpu
