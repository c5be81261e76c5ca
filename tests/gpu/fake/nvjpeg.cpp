// A fake nvJPEG, which parses JPEG headers and writes gray pixels.
#include <nvjpeg.h>

#include <cstring>

#include "fake_state.h"
#include "formats/jpeg/structure.h"

using namespace shard::test;
using shard::jpeg::Structure;

struct nvjpegHandle {
  bool hardware = false;
  int device = current_device();
};

struct nvjpegJpegState {
  int batch_size = 0;  ///< 0 until it is initialised, and after a failed batch.
};

struct nvjpegJpegStream {
  Structure structure;
};

namespace {

nvjpegStatus_t refuse_call(const char* complaint) {
  world().complain(complaint);
  return NVJPEG_STATUS_INVALID_PARAMETER;
}

Structure parse(const unsigned char* data, std::size_t length) {
  return shard::jpeg::parse_structure({reinterpret_cast<const char*>(data), length});
}

bool is_supported(const nvjpegHandle& handle, const Structure& image) {
  return !handle.hardware || image.scans.size() == 1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t back_end, nvjpegDevAllocator_t* /*device*/,
                              nvjpegPinnedAllocator_t* /*pinned*/, unsigned /*flags*/,
                              nvjpegHandle_t* handle) {
  const FakeCall call(__func__);
  if (call.fails()) return NVJPEG_STATUS_ALLOCATOR_FAILURE;
  const bool hardware = back_end == NVJPEG_BACKEND_HARDWARE;
  if (hardware && !call->setup.jpeg_hardware) return NVJPEG_STATUS_ARCH_MISMATCH;
  *handle = call.adopt(new nvjpegHandle{hardware});
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) {
  FakeCall(__func__).release(handle);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t /*handle*/, nvjpegJpegState_t* state) {
  const FakeCall call(__func__);
  if (call.fails()) return NVJPEG_STATUS_ALLOCATOR_FAILURE;
  *state = call.adopt(new nvjpegJpegState);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) {
  FakeCall(__func__).release(state);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t /*handle*/, nvjpegJpegStream_t* parser) {
  const FakeCall call(__func__);
  if (call.fails()) return NVJPEG_STATUS_ALLOCATOR_FAILURE;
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
  if (FakeCall(__func__).fails()) return NVJPEG_STATUS_INTERNAL_ERROR;
  parser->structure = parse(data, length);
  return parser->structure.scans.empty() ? NVJPEG_STATUS_BAD_JPEG : NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamGetFrameDimensions(nvjpegJpegStream_t parser, unsigned* width,
                                                  unsigned* height) {
  if (FakeCall(__func__).fails()) return NVJPEG_STATUS_INTERNAL_ERROR;
  *width = parser->structure.width;
  *height = parser->structure.height;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedSupported(nvjpegHandle_t handle, nvjpegJpegStream_t parser,
                                            int* refusal) {
  if (FakeCall(__func__).fails()) return NVJPEG_STATUS_INTERNAL_ERROR;
  *refusal = is_supported(*handle, parser->structure) ? 0 : 2;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t /*handle*/, nvjpegJpegState_t state,
                                             int batch_size, int /*threads*/,
                                             nvjpegOutputFormat_t format) {
  const FakeCall call(__func__);
  if (call.fails()) return NVJPEG_STATUS_ALLOCATOR_FAILURE;
  if (format != NVJPEG_OUTPUT_RGBI || batch_size < 1) return refuse_call("batch of another kind");
  state->batch_size = batch_size;
  return NVJPEG_STATUS_SUCCESS;
}

/// As lenient as the real one: whatever has headers is decoded, here to gray.
nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                   const unsigned char* const* files, const std::size_t* lengths,
                                   nvjpegImage_t* targets, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return NVJPEG_STATUS_EXECUTION_FAILED;
  if (handle->device != current_device() || stream->queue->device != handle->device) {
    return refuse_call("decoder of another device");
  }
  if (state->batch_size == 0) return refuse_call("batch on a state that is not initialised");
  if (++call->report.batches == call->setup.failing_batch) {
    state->batch_size = 0;
    return NVJPEG_STATUS_BAD_JPEG;
  }
  for (int i = 0; i < state->batch_size; ++i) {
    const Structure image = parse(files[i], lengths[i]);
    const std::span pixels(targets[i].channel[0], targets[i].pitch[0] * image.height);
    if (!is_supported(*handle, image)) return refuse_call("image that the hardware cannot take");
    if (targets[i].pitch[0] < std::size_t{3} * image.width ||
        !call->allocated.covers(pixels.data(), pixels.size(), handle->device)) {
      return refuse_call("decoding beyond device memory");
    }
    if (image.width == call->setup.unwritten_width) continue;
    ++call->report.decoded_images;
    stream->queue->pending.emplace_back([=] { std::memset(pixels.data(), 128, pixels.size()); });
  }
  return NVJPEG_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
