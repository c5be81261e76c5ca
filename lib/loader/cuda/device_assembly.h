// DeviceAssembly: puts one batch together in device memory, from nvJPEG's images and the CPU's.
#pragma once

#include "loader/batch_decoder.h"
#include "loader/cuda/crop_stream.h"
#include "loader/cuda/device_pool.h"
#include "loader/cuda/lending_pool.h"

namespace shard::loading {

/// What the batches of one decoder share. Make it with make_on_gpu().
struct AssemblyResources {
  /// Allocates the memory for `queued_batches` and for those that the program usually holds.
  AssemblyResources(const gpu::Gpu& on, const DecodeOptions& decode, const BatchLimits& sizes);

  /// The size of a block for the crops and masks of any batch.
  [[nodiscard]] std::size_t output_bytes() const;
  [[nodiscard]] std::size_t upload_bytes() const;
  [[nodiscard]] std::size_t label_bytes() const;

  /// Pinned memory for the CPU's crops and masks, and after them the labels.
  struct HostStage {
    HostStage(const gpu::Gpu& gpu, std::size_t bytes)
        : pages(bytes), pinning(gpu::pin(gpu, pages.span())) {}

    Buffer pages;
    gpu::Pinning pinning;
  };
  void add_stage();

  gpu::Gpu gpu;
  DecodeOptions options;
  DecodeOptions on_host;  ///< The CPU makes plain RGB, a quarter of the bytes of floats.
  BatchLimits limits;
  LendingPool<HostStage> stages;
  DevicePool outputs;
  DevicePool uploads;
  CropStream stream;
};

DecodeOptions as_plain_rgb(DecodeOptions options);

/// An image that nvJPEG has decoded at full size.
struct DeviceImage {
  std::size_t sample = 0;
  const std::uint8_t* pixels = nullptr;
};

/// For threads that have entered the GPU. The batch must not move until finish() has returned.
class DeviceAssembly {
 public:
  /// Gives the batch its host memory, and its device memory unless the images have their full size.
  /// It may wait for the GPU to finish with an earlier batch.
  DeviceAssembly(std::shared_ptr<AssemblyResources> resources, std::size_t samples);

  /// Where the CPU decodes. It is valid as long as this object.
  [[nodiscard]] Buffer& host_memory() const { return stage_->pages; }

  /// Takes images whose samples have their crops. With an `owner` of their memory, they wait for
  /// finish(). Without one, they are cropped now. Thread-safe for different samples.
  void add(const LoadedBatch& batch, std::span<const DeviceImage> images,
           std::shared_ptr<void> owner);
  /// Undoes add() for one sample, which is then left to the CPU.
  void withdraw(std::size_t sample);
  /// Uploads every other intact sample, the masks and the labels, and waits for the crop kernel.
  DeviceBatch finish(const LoadedBatch& batch);

 private:
  void place(const LoadedBatch& batch, std::span<const std::size_t> samples);

  std::shared_ptr<AssemblyResources> resources_;
  LendingPool<AssemblyResources::HostStage>::Loan stage_;
  LentMemory output_;
  DeviceBatch made_;

  std::mutex mutex_;
  std::vector<gpu::CropImage> waiting_;
  std::vector<std::shared_ptr<void>> owners_;
};

/// BatchDecoder::copy() for finished batches.
void copy_on_device(AssemblyResources& resources, const DeviceBatch& from, std::size_t source,
                    DeviceBatch& to, std::size_t target, image::Size size);

}  // namespace shard::loading
