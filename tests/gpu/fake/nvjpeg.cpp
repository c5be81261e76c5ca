// A fake nvJPEG, which decodes with libjpeg. Like the real one, it passes over damage in silence.
#include <nvjpeg.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <numeric>
#include <utility>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include "fake_state.h"
#include "formats/common/crc32c.h"
#include "formats/jpeg/structure.h"

using namespace shard::test;
using shard::jpeg::Structure;

/// One of nvJPEG's own buffers, which it replaces whenever a batch needs another size. Its calls
/// take the world's lock.
class NvjpegBuffer {
 public:
  NvjpegBuffer(tDevMallocV2 allocate, tDevFreeV2 free, void* context)
      : allocate_(allocate), free_(free), context_(context) {}

  /// Returns false if there is no memory.
  bool resize(std::size_t bytes) {
    if (bytes == bytes_) return true;
    if (bytes_ > 0) free_(context_, memory_, bytes_, nullptr);
    bytes_ = bytes > 0 && allocate_(context_, &memory_, bytes, nullptr) == 0 ? bytes : 0;
    return bytes_ == bytes;
  }

 private:
  tDevMallocV2 allocate_;
  tDevFreeV2 free_;
  void* context_;
  void* memory_ = nullptr;
  std::size_t bytes_ = 0;
};

struct nvjpegHandle {
  std::array<NvjpegBuffer, 2> empty_buffers;  ///< On the device, and pinned.
  bool hardware = false;
  bool interpolates = false;
  int device = current_device();
};

struct nvjpegJpegState {
  std::array<NvjpegBuffer, 2> buffers;
  std::size_t batch_size = 0;  ///< 0 until it is initialised, and after a failed batch.
  std::size_t preallocated_bytes = 0;
  QueuePositions last_batch;

  bool make_room(std::size_t bytes) {
    return std::ranges::all_of(buffers, [&](NvjpegBuffer& buffer) {
      return buffer.resize(std::max(bytes, preallocated_bytes));
    });
  }
};

struct nvjpegJpegStream {
  Structure structure;
  bool has_failed = false;  ///< It then fails for good.
};

namespace {

nvjpegStatus_t refuse_call(const char* complaint) {
  world().complain(complaint);
  return NVJPEG_STATUS_INVALID_PARAMETER;
}

nvjpegStatus_t injected_status() { return static_cast<nvjpegStatus_t>(world().setup.jpeg_status); }

/// For the calls that allocate.
bool cannot_allocate(const FakeCall& call) { return call.breaks_capture() || call.fails(); }

std::string_view file_at(const unsigned char* data, std::size_t length) {
  return {reinterpret_cast<const char*>(data), length};
}

bool is_supported(const nvjpegHandle& handle, const Structure& image) {
  if (!handle.hardware) return true;
  return image.coding == shard::jpeg::Coding::sequential && image.scans.size() == 1 &&
         image.components.size() < 4 && image.components.front().horizontal <= 2;
}

/// Returns false if libjpeg gives up.
bool decode_rgb(std::string_view file, bool interpolates, std::span<unsigned char> pixels,
                std::size_t pitch) {
  std::jmp_buf escape;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &escape};
  errors.emit_message = [](j_common_ptr, int) {};
  errors.error_exit = [](j_common_ptr common) {
    std::longjmp(*static_cast<std::jmp_buf*>(common->client_data), 1);
  };
  if (setjmp(escape) != 0) {
    jpeg_destroy_decompress(&jpeg);
    return false;
  }
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg.out_color_space = JCS_RGB;
  jpeg.do_fancy_upsampling = interpolates && !world().setup.repeats_chroma ? TRUE : FALSE;
  jpeg.dct_method = world().setup.has_float_idct ? JDCT_FLOAT : JDCT_ISLOW;
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = &pixels[jpeg.output_scanline * pitch];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_destroy_decompress(&jpeg);
  return true;
}

nvjpegStatus_t decode_one(const nvjpegHandle& handle, std::string_view file,
                          const nvjpegImage_t& target, FakeQueue& queue) {
  const Structure image = shard::jpeg::parse_structure(file);
  const std::span out(target.channel[0], target.pitch[0] * image.height);
  if (!is_supported(handle, image)) return refuse_call("image that the hardware cannot take");
  if (target.pitch[0] < std::size_t{3} * image.width ||
      !world().allocated.covers(out.data(), out.size(), handle.device)) {
    return refuse_call("decoding beyond device memory");
  }
  if (image.width == world().setup.rejected_width) return injected_status();
  if (image.width == world().setup.unwritten_width) return NVJPEG_STATUS_SUCCESS;
  std::vector<unsigned char> pixels(out.size());
  if (!decode_rgb(file, handle.interpolates, pixels, target.pitch[0]))
    return NVJPEG_STATUS_BAD_JPEG;
  ++world().report.decoded_images;
  // An H100's decoder starts without waiting for earlier work on its stream.
  const std::size_t early = handle.hardware ? out.size() / 2 : 0;
  std::copy_n(pixels.begin(), early, out.begin());
  queue.push([=, pixels = std::move(pixels), when_queued = shard::crc32c(shard::as_bytes(file))] {
    if (shard::crc32c(shard::as_bytes(file)) != when_queued)
      world().complain("file overwritten before its decoding");
    std::ranges::copy(std::span(pixels).subspan(early), out.subspan(early).begin());
  });
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t create_handle(const FakeCall& call, nvjpegBackend_t back_end,
                             const std::array<NvjpegBuffer, 2>& buffers, unsigned flags,
                             nvjpegHandle_t* handle) {
  if (cannot_allocate(call)) return injected_status();
  const bool hardware = back_end == NVJPEG_BACKEND_HARDWARE;
  if (hardware && !call->setup.jpeg_hardware) return NVJPEG_STATUS_ARCH_MISMATCH;
  const bool interpolates = (flags & (NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION)) != 0;
  *handle = call.adopt(new nvjpegHandle{buffers, hardware, interpolates});
  return NVJPEG_STATUS_SUCCESS;
}

template <auto allocate, auto free>
NvjpegBuffer default_buffer() {
  return {[](void*, void** memory, std::size_t bytes, cudaStream_t) -> int {
            return allocate(memory, bytes);
          },
          [](void*, void* memory, std::size_t, cudaStream_t) -> int { return free(memory); },
          nullptr};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t back_end, nvjpegDevAllocator_t* /*device*/,
                              nvjpegPinnedAllocator_t* /*pinned*/, unsigned flags,
                              nvjpegHandle_t* handle) {
  const std::array buffers{default_buffer<cudaMalloc, cudaFree>(),
                           default_buffer<cudaMallocHost, cudaFreeHost>()};
  return create_handle(FakeCall(__func__), back_end, buffers, flags, handle);
}

/// It goes by the name of the other, so that a test can make both fail.
nvjpegStatus_t nvjpegCreateExV2(nvjpegBackend_t back_end, nvjpegDevAllocatorV2_t* device,
                                nvjpegPinnedAllocatorV2_t* pinned, unsigned flags,
                                nvjpegHandle_t* handle) {
  const std::array buffers{
      NvjpegBuffer(device->dev_malloc, device->dev_free, device->dev_ctx),
      NvjpegBuffer(pinned->pinned_malloc, pinned->pinned_free, pinned->pinned_ctx)};
  return create_handle(FakeCall("nvjpegCreateEx"), back_end, buffers, flags, handle);
}

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) {
  FakeCall(__func__).release(handle);
  return NVJPEG_STATUS_SUCCESS;
}

/// As an H100 answers.
nvjpegStatus_t nvjpegGetHardwareDecoderInfo(nvjpegHandle_t /*handle*/, unsigned* engines,
                                            unsigned* cores) {
  if (FakeCall(__func__).fails()) return injected_status();
  *engines = 7;
  *cores = 1;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t handle, nvjpegJpegState_t* state) {
  const FakeCall call(__func__);
  if (cannot_allocate(call)) return injected_status();
  *state = call.adopt(new nvjpegJpegState{handle->empty_buffers});
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) {
  for (NvjpegBuffer& buffer : state->buffers) buffer.resize(0);
  FakeCall(__func__).release(state);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t /*handle*/, nvjpegJpegStream_t* parser) {
  const FakeCall call(__func__);
  if (call.fails()) return injected_status();
  *parser = call.adopt(new nvjpegJpegStream);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t parser) {
  FakeCall(__func__).release(parser);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamParse(nvjpegHandle_t /*handle*/, const unsigned char* data,
                                     std::size_t length, int /*save_metadata*/, int /*save_stream*/,
                                     nvjpegJpegStream_t parser) {
  if (std::exchange(parser->has_failed, true)) return NVJPEG_STATUS_INTERNAL_ERROR;
  if (const FakeCall call(__func__); call.fails()) return injected_status();
  if (!file_at(data, length).starts_with("\xFF\xD8")) return NVJPEG_STATUS_BAD_JPEG;
  parser->structure = shard::jpeg::parse_structure(file_at(data, length));
  parser->has_failed = parser->structure.scans.empty();
  return parser->has_failed ? NVJPEG_STATUS_BAD_JPEG : NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamGetFrameDimensions(nvjpegJpegStream_t parser, unsigned* width,
                                                  unsigned* height) {
  if (const FakeCall call(__func__); call.fails()) return injected_status();
  *width = parser->structure.width;
  *height = parser->structure.height;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedSupported(nvjpegHandle_t handle, nvjpegJpegStream_t parser,
                                            int* refusal) {
  if (const FakeCall call(__func__); call.fails()) return injected_status();
  *refusal = is_supported(*handle, parser->structure) ? 0 : 2;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedPreAllocate(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                              int batch_size, int width, int height,
                                              nvjpegChromaSubsampling_t /*subsampling*/,
                                              nvjpegOutputFormat_t format) {
  state->preallocated_bytes = static_cast<std::size_t>(std::int64_t{batch_size} * width * height);
  if (!state->make_room(0)) return NVJPEG_STATUS_ALLOCATOR_FAILURE;
  const FakeCall call(__func__);
  if (cannot_allocate(call)) return injected_status();
  if (format != NVJPEG_OUTPUT_RGBI || std::min({batch_size, width, height}) < 1)
    return refuse_call("batch of another kind");
  return handle->hardware ? NVJPEG_STATUS_SUCCESS : refuse_call("preallocation without hardware");
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t /*handle*/, nvjpegJpegState_t state,
                                             int batch_size, int /*threads*/,
                                             nvjpegOutputFormat_t format) {
  const FakeCall call(__func__);
  state->batch_size = 0;
  if (cannot_allocate(call)) return injected_status();
  if (format != NVJPEG_OUTPUT_RGBI || batch_size < 1) return refuse_call("batch of another kind");
  if (!is_reached(state->last_batch)) return refuse_call("state initialised while it decodes");
  state->batch_size = static_cast<std::size_t>(batch_size);
  return NVJPEG_STATUS_SUCCESS;
}

/// A batch that fails may have queued work for its first images.
nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                   const unsigned char* const* files, const std::size_t* lengths,
                                   nvjpegImage_t* targets, cudaStream_t stream) {
  if (!state->make_room(std::reduce(lengths, lengths + state->batch_size)))
    return NVJPEG_STATUS_ALLOCATOR_FAILURE;
  const FakeCall call(__func__);
  FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr || handle->device != queue->device)
    return refuse_call("decoder of another device");
  if (state->batch_size == 0) return refuse_call("batch on a state that is not initialised");
  const bool fails = ++call->report.batches == call->setup.failing_batch || cannot_allocate(call);
  nvjpegStatus_t status = fails ? injected_status() : NVJPEG_STATUS_SUCCESS;
  for (std::size_t i = 0; i < state->batch_size && status == NVJPEG_STATUS_SUCCESS; ++i)
    status = decode_one(*handle, file_at(files[i], lengths[i]), targets[i], *queue);
  state->last_batch = queue->end();
  if (status != NVJPEG_STATUS_SUCCESS) state->batch_size = 0;
  return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
