// DeviceOptions, DeviceBlock and DeviceSlots: batches in a GPU's memory, without any CUDA header.
#pragma once

#include "gpu/jpeg_decoder.h"

namespace shard::loading {

struct DeviceOptions {
  std::optional<int> device;  ///< By default, the current one of the thread that takes the batches.
  /// The share of the JPEGs that nvJPEG decodes, chosen by each sample's seed so that runs repeat.
  /// If unset, the GPU's JPEG units take as many as they can, and without units the CPU takes all.
  std::optional<double> gpu_share;

  // The defaults have not been measured. The GPU bundle times other values.
  gpu::JpegTuning jpeg{};
  unsigned jpeg_decoders = 4;  ///< How many calls of nvJPEG may overlap.
  /// The output of one such call. A larger image is decoded on the CPU.
  std::size_t scratch_bytes = 48 << 20;
};

/// Device memory that is lent to the program. Its content is complete, so any stream may read it.
/// It may be destroyed on any thread, in a forked child, and after its decoder. Thread-safe.
class DeviceBlock {
 public:
  virtual ~DeviceBlock() = default;

  [[nodiscard]] virtual int device() const = 0;
  /// Names a cudaStream_t that uses the memory. The memory is reused only after the work that this
  /// stream and the default stream hold when the block is destroyed. Throws in a forked child.
  virtual void add_stream(std::uintptr_t stream) = 0;
};

/// Where a sample's pixels are on the GPU. A batch's crops follow one another, as do its masks.
struct DeviceSlots {
  std::shared_ptr<DeviceBlock> block;
  std::byte* image = nullptr;
  std::byte* mask = nullptr;
};

struct DeviceBatch {
  std::vector<DeviceSlots> samples;
  /// Apart from the pixels, since programs keep labels longer. Null unless labels are parsed.
  std::shared_ptr<DeviceBlock> label_block;
  std::int64_t* labels = nullptr;
};

}  // namespace shard::loading
