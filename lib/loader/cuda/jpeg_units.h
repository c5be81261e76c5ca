// JpegUnits: the nvJPEG decoders of one loader, and the device memory that they decode into.
#pragma once

#include <atomic>

#include "gpu/runtime.h"
#include "loader/batch_decoder.h"
#include "loader/cuda/lending_pool.h"

namespace shard::loading {

/// The file with its size, if nvJPEG may try it. nvJPEG accepts much damage silently, so any file
/// that shows a sign of damage is left to the CPU, which reports it.
std::optional<gpu::JpegFile> screen_for_gpu(std::string_view file, std::uint64_t max_pixels);

/// Whether a screened file's Huffman codes are certain to decode. It is the only way to tell that a
/// part is missing, and takes about a quarter of the time of decoding a crop on the CPU.
bool has_intact_scans(std::string_view file);

/// Thread-safe. Make it with make_on_gpu().
class JpegUnits {
 public:
  using DecoderLoan = LendingPool<gpu::GpuJpegDecoder>::Loan;

  /// Throws Error if a share was asked for and nvJPEG cannot start.
  JpegUnits(const gpu::Gpu& gpu, const DeviceOptions& options, std::size_t batch_size);

  /// 0 if the CPU decodes every image.
  [[nodiscard]] unsigned decoder_count() const { return decoder_count_; }
  [[nodiscard]] const JpegStatus& status() const { return status_; }

  DecoderLoan try_take_decoder() { return decoders_.try_take(); }
  DecoderLoan take_decoder() { return decoders_.take(); }

  /// For the holder of a decoder, for whom there always is a block that no kernel reads.
  LendingPool<gpu::DeviceMemory>::Loan take_scratch() { return scratch_.take(); }
  /// Lets a block outlast the loan of its decoder, until the result is dropped. If too many do
  /// already, it returns null and leaves `scratch` alone.
  std::shared_ptr<void> try_keep(LendingPool<gpu::DeviceMemory>::Loan& scratch);

 private:
  std::unique_ptr<gpu::GpuJpegDecoder> open_first(const gpu::Gpu& gpu,
                                                  const DeviceOptions& options);

  JpegStatus status_;
  unsigned decoder_count_ = 0;
  std::atomic<std::ptrdiff_t> keepable_ = 0;
  LendingPool<gpu::DeviceMemory> scratch_;
  LendingPool<gpu::GpuJpegDecoder> decoders_;
};

}  // namespace shard::loading
