// Implements GpuJpegDecoder through nvJPEG, on the hardware decoder where there is one.
#include <nvjpeg.h>

#include <algorithm>
#include <array>

#include "gpu/jpeg_decoder.h"
#include "gpu/kernel.h"
#include "gpu/library.h"
#include "gpu/nvjpeg_memory.h"
#include "gpu/runtime.h"

namespace shard::gpu {
namespace {

struct NvjpegApi {
  Library library{fmt::format("libnvjpeg.so.{}", NVJPEG_VER_MAJOR), "nvjpegCreateEx", "nvjpeg"};
  SHARD_IMPORT(nvjpegCreateEx);
  SHARD_IMPORT(nvjpegCreateExV2);
  SHARD_IMPORT(nvjpegDestroy);
  SHARD_IMPORT(nvjpegGetHardwareDecoderInfo);
  SHARD_IMPORT(nvjpegJpegStateCreate);
  SHARD_IMPORT(nvjpegJpegStateDestroy);
  SHARD_IMPORT(nvjpegJpegStreamCreate);
  SHARD_IMPORT(nvjpegJpegStreamDestroy);
  SHARD_IMPORT(nvjpegJpegStreamParse);
  SHARD_IMPORT(nvjpegJpegStreamGetFrameDimensions);
  SHARD_IMPORT(nvjpegDecodeBatchedSupported);
  SHARD_IMPORT(nvjpegDecodeBatchedPreAllocate);
  SHARD_IMPORT(nvjpegDecodeBatchedInitialize);
  SHARD_IMPORT(nvjpegDecodeBatched);
};

const NvjpegApi& nvjpeg() {
  static const NvjpegApi loaded;
  return loaded;
}

constexpr bool is_success(nvjpegStatus_t status) { return status == NVJPEG_STATUS_SUCCESS; }

std::string status_text(nvjpegStatus_t status) {
  constexpr std::array names{"SUCCESS",
                             "NOT_INITIALIZED",
                             "INVALID_PARAMETER",
                             "BAD_JPEG",
                             "JPEG_NOT_SUPPORTED",
                             "ALLOCATOR_FAILURE",
                             "EXECUTION_FAILED",
                             "ARCH_MISMATCH",
                             "INTERNAL_ERROR",
                             "IMPLEMENTATION_NOT_SUPPORTED",
                             "INCOMPLETE_BITSTREAM"};
  const auto number = static_cast<std::size_t>(status);
  return fmt::format("status {}, {}", number, number < names.size() ? names[number] : "unknown");
}

void require(nvjpegStatus_t status, std::string_view action) {
  if (is_success(status)) return;
  throw make_error(
      ErrorKind::io, {},
      message("nvJPEG could not {} ({}). Pass <decode cpu> to decode on the CPU instead", action,
              status_text(status)));
}

/// nvJPEG reaches the units through the driver's video library, which a container may not have.
JpegBackEnd explain_refusal(nvjpegStatus_t status) {
  JpegBackEnd refused{.why_no_hardware = "nvJPEG refused it with " + status_text(status),
                      .is_hardware_blocked = status != NVJPEG_STATUS_ARCH_MISMATCH};
  try {
    const Library video("libnvcuvid.so.1", "cuvidCreateDecoder");
  } catch (const Error&) {
    refused.why_no_hardware +=
        ", and libnvcuvid.so.1 is missing. In a container, add `video` to "
        "NVIDIA_DRIVER_CAPABILITIES";
    refused.is_hardware_blocked = true;
  }
  return refused;
}

void destroy_handle(nvjpegHandle_t handle) { nvjpeg().nvjpegDestroy(handle); }
void destroy_state(nvjpegJpegState_t state) { nvjpeg().nvjpegJpegStateDestroy(state); }
void destroy_parser(nvjpegJpegStream_t parser) { nvjpeg().nvjpegJpegStreamDestroy(parser); }

const unsigned char* data_of(const JpegFile& file) {
  return reinterpret_cast<const unsigned char*>(file.content.data());
}

using DeviceBuffers = NvjpegMemory<cudaMalloc, cudaFree>;
using PinnedBuffers = NvjpegMemory<cudaMallocHost, cudaFreeHost>;

class NvJpegDecoder final : public GpuJpegDecoder {
 public:
  /// The GPU must be the current device.
  NvJpegDecoder(const Gpu& gpu, const JpegTuning& tuning)
      : gpu_(gpu),
        batch_images_(std::max<std::size_t>(tuning.batch_images, 1)),
        host_marks_(gpu, batch_images_),
        marks_(allocate(batch_images_ * sizeof(MarkedImage))) {
    open_back_end(tuning);
    if (const unsigned cores = back_end_.hardware_cores; cores > 0 && batch_images_ > cores)
      batch_images_ -= batch_images_ % cores;
    nvjpegJpegState_t state = nullptr;
    require(nvjpeg().nvjpegJpegStateCreate(handle_.get(), &state), "create a decoder state");
    state_.reset(state);
    require(renew_parser(), "create a parser");
    // Without this, mixed sizes make the hardware back end free and allocate over and over. A
    // failure only costs that time.
    if (const int side = tuning.preallocated_side; side > 0 && back_end_.hardware_cores > 0) {
      nvjpeg().nvjpegDecodeBatchedPreAllocate(handle_.get(), state, static_cast<int>(batch_images_),
                                              side, side, NVJPEG_CSS_444, NVJPEG_OUTPUT_RGBI);
    }
  }

  ~NvJpegDecoder() override { cudaSetDevice(gpu_.number); }

  [[nodiscard]] const JpegBackEnd& back_end() const override { return back_end_; }
  [[nodiscard]] std::size_t batch_images() const override { return batch_images_; }
  [[nodiscard]] const std::string& last_failure() const override { return last_failure_; }

  /// The whole file is parsed, since its header alone would let damage through to the hardware.
  bool accepts(const JpegFile& file) override {
    unsigned width = 0;
    unsigned height = 0;
    if (!is_success(nvjpeg().nvjpegJpegStreamParse(handle_.get(), data_of(file),
                                                   file.content.size(), 0, 0, parser_.get()))) {
      renew_parser();  // up to nvJPEG 13.2, a failure can spoil it for later files
      return false;
    }
    if (!is_success(nvjpeg().nvjpegJpegStreamGetFrameDimensions(parser_.get(), &width, &height)) ||
        width != file.width || height != file.height) {
      return false;
    }
    int refusal = 1;
    return back_end_.hardware_cores == 0 || (is_success(nvjpeg().nvjpegDecodeBatchedSupported(
                                                 handle_.get(), parser_.get(), &refusal)) &&
                                             refusal == 0);
  }

  std::vector<const std::uint8_t*> decode(std::span<const JpegFile> files, void* scratch) override {
    select(gpu_);
    std::vector<const unsigned char*> contents;
    std::vector<std::size_t> sizes;
    std::vector<nvjpegImage_t> targets;
    auto* next = static_cast<std::uint8_t*>(scratch);
    for (const JpegFile& file : files) {
      const auto tail_bytes = static_cast<std::uint32_t>(
          std::min<std::size_t>(file.pixel_bytes(), MarkedImage::max_tail_bytes));
      host_marks_.data()[targets.size()] = {next + file.pixel_bytes() - tail_bytes, tail_bytes};
      contents.push_back(data_of(file));
      sizes.push_back(file.content.size());
      targets.push_back({.channel = {next}, .pitch = {std::size_t{3} * file.width}});
      next += file.aligned_bytes();
    }
    // An H100's decoder does not wait for earlier work on its stream, so the host has to.
    stream_.run([&](cudaStream_t stream) {
      const auto bytes = static_cast<std::size_t>(next - static_cast<std::uint8_t*>(scratch));
      gpu::require(cudaMemsetAsync(scratch, unwritten_mark, bytes, stream), "fill memory");
      queue_copy(marks_.get(), host_marks_.data(), files.size() * sizeof(MarkedImage),
                 cudaMemcpyHostToDevice, stream);
    });
    device_memory_.reclaim();
    pinned_memory_.reclaim();
    nvjpegStatus_t status = prepare(files.size());
    stream_.run([&](cudaStream_t stream) {
      if (is_success(status)) {
        status = nvjpeg().nvjpegDecodeBatched(handle_.get(), state_.get(), contents.data(),
                                              sizes.data(), targets.data(), stream);
      }
      if (is_success(status)) check_marks(files.size(), stream);
    });

    std::vector<const std::uint8_t*> decoded(files.size());
    for (std::size_t i = 0; is_success(status) && i < files.size(); ++i) {
      if (host_marks_.data()[i].is_written) decoded[i] = targets[i].channel[0];
    }
    if (std::ranges::count(decoded, nullptr) > 0)
      last_failure_ = is_success(status) ? "an image was left unwritten" : status_text(status);
    return decoded;
  }

 private:
  void open_back_end(const JpegTuning& tuning) {
    // Interpolated chroma is what libjpeg gives. The macros have no parentheses.
    unsigned flags = NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION;
    if (tuning.is_strict) flags |= NVJPEG_FLAGS_BITSTREAM_STRICT;
    const auto create = [&](nvjpegBackend_t back_end) {
      nvjpegHandle_t handle = nullptr;
      const nvjpegStatus_t status =
          tuning.keeps_memory ? nvjpeg().nvjpegCreateExV2(back_end, &device_allocator_,
                                                          &pinned_allocator_, flags, &handle)
                              : nvjpeg().nvjpegCreateEx(back_end, nullptr, nullptr, flags, &handle);
      if (is_success(status)) handle_.reset(handle);
      return status;
    };
    if (!tuning.allows_hardware) {
      back_end_.why_no_hardware = "it was switched off";
    } else if (const nvjpegStatus_t status = create(NVJPEG_BACKEND_HARDWARE); !is_success(status)) {
      back_end_ = explain_refusal(status);
    } else {
      unsigned engines = 0;
      unsigned cores = 0;
      nvjpeg().nvjpegGetHardwareDecoderInfo(handle_.get(), &engines, &cores);
      back_end_.hardware_cores = std::max(engines * cores, 1U);
      return;
    }
    require(create(NVJPEG_BACKEND_GPU_HYBRID), "start");
  }

  /// After a failure, the old parser stays.
  nvjpegStatus_t renew_parser() {
    nvjpegJpegStream_t parser = nullptr;
    const nvjpegStatus_t status = nvjpeg().nvjpegJpegStreamCreate(handle_.get(), &parser);
    if (is_success(status)) parser_.reset(parser);
    return status;
  }

  /// Needed before each batch, since the size varies and a failure spoils the state.
  nvjpegStatus_t prepare(std::size_t images) {
    return nvjpeg().nvjpegDecodeBatchedInitialize(handle_.get(), state_.get(),
                                                  static_cast<int>(images), 1, NVJPEG_OUTPUT_RGBI);
  }

  void check_marks(std::size_t images, cudaStream_t stream) {
    auto* const marks = static_cast<MarkedImage*>(marks_.get());
    gpu::require(launch_mark_check({marks, static_cast<unsigned>(images)}, stream),
                 "start the kernel that checks nvJPEG's output");
    queue_copy(host_marks_.data(), marks, images * sizeof *marks, cudaMemcpyDeviceToHost, stream);
  }

  Gpu gpu_;
  std::size_t batch_images_;
  JpegBackEnd back_end_;
  std::string last_failure_;
  DeviceBuffers device_memory_;
  PinnedBuffers pinned_memory_;
  nvjpegDevAllocatorV2_t device_allocator_{DeviceBuffers::take, DeviceBuffers::give_back,
                                           &device_memory_};
  nvjpegPinnedAllocatorV2_t pinned_allocator_{PinnedBuffers::take, PinnedBuffers::give_back,
                                              &pinned_memory_};
  Owned<nvjpegHandle, destroy_handle> handle_;
  Owned<nvjpegJpegState, destroy_state> state_;
  Owned<nvjpegJpegStream, destroy_parser> parser_;
  PinnedArray<MarkedImage> host_marks_;
  DeviceMemory marks_;
  BlockingStream stream_;
};

}  // namespace

void load_nvjpeg() { nvjpeg(); }

std::unique_ptr<GpuJpegDecoder> make_jpeg_decoder(const Gpu& gpu, const JpegTuning& tuning) {
  select(gpu);
  return std::make_unique<NvJpegDecoder>(gpu, tuning);
}

}  // namespace shard::gpu
