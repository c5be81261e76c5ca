// Takes the place of kernel.cu: checks what each kernel is given, and runs its real body on the
// CPU.
#include <algorithm>

#include "fake_state.h"
#include "kernel_on_cpu.h"
// The kernels need the keywords from above.
#include "gpu/kernels/checksum_kernel.h"
#include "gpu/kernels/crop_kernel.h"
#include "gpu/kernels/mark_kernel.h"

namespace shard::gpu {
namespace {

/// The memory that a kernel on one device may touch.
struct KernelMemory {
  int device = 0;

  template <class T>
  [[nodiscard]] bool has(const T* start, std::size_t count = 1) const {
    return test::world().allocated.covers(start, count * sizeof(T), device) ||
           test::world().pinned.covers(start, count * sizeof(T), test::host);
  }
};

/// `run` returns false instead if the kernel would touch other memory.
cudaError_t queue_kernel(const char* name, unsigned blocks, cudaStream_t stream,
                         const std::function<bool(KernelMemory)>& run) {
  const test::FakeCall call(name);
  if (call.fails()) return cudaErrorLaunchFailure;
  test::FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  if (blocks == 0) return test::refuse("launch of no blocks");
  queue->push([run, device = queue->device] {
    if (!run({device})) test::world().complain("kernel beyond device memory");
  });
  return cudaSuccess;
}

bool is_in_memory(const CropImage& image, std::size_t value_bytes, KernelMemory memory) {
  const std::size_t source_pixels = static_cast<std::size_t>(image.down.end) * image.source_width;
  return image.across.first >= 0 && image.down.first >= 0 &&
         image.across.end <= static_cast<int>(image.source_width) &&
         memory.has(image.source, 3 * source_pixels) &&
         reinterpret_cast<std::uintptr_t>(image.target) % value_bytes == 0 &&
         memory.has(static_cast<std::byte*>(image.target),
                    3 * value_bytes * image.width * image.height);
}

}  // namespace

cudaError_t launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream) {
  return queue_kernel(__func__, launch.blocks(), stream, [launch](KernelMemory memory) {
    const std::span ranges(launch.ranges, launch.count);
    if (!memory.has(launch.tables) || !memory.has(launch.ranges, launch.count) ||
        !memory.has(launch.checksums, launch.count) ||
        !std::ranges::all_of(ranges, [&](ChecksumRange range) {
          return range.size <= ChecksumRange::max_bytes &&
                 memory.has(launch.slot + range.offset, range.size);
        })) {
      return false;
    }
    test::run_on_fibers(launch.blocks(), [&] { checksum_ranges(launch); });
    for (const ChecksumRange range : ranges)
      test::world().report.checksummed_bytes[memory.device] += range.size;
    return true;
  });
}

cudaError_t launch_crops(const CropLaunch& launch, cudaStream_t stream) {
  return queue_kernel(__func__, launch.blocks(), stream, [launch](KernelMemory memory) {
    if (!memory.has(launch.format) || !memory.has(launch.images, launch.count) ||
        !std::ranges::all_of(std::span(launch.images, launch.count), [&](const CropImage& image) {
          const std::size_t value_bytes = launch.format->value_bytes;
          return value_bytes > 0 && is_in_memory(image, value_bytes, memory);
        })) {
      return false;
    }
    test::run_in_loop(launch.blocks(), [&] { crop_images(launch); });
    return true;
  });
}

cudaError_t launch_mark_check(const MarkLaunch& launch, cudaStream_t stream) {
  return queue_kernel(__func__, launch.blocks(), stream, [launch](KernelMemory memory) {
    if (!memory.has(launch.images, launch.count) ||
        !std::ranges::all_of(std::span(launch.images, launch.count), [&](const MarkedImage& image) {
          return memory.has(image.tail, image.tail_bytes);
        })) {
      return false;
    }
    test::run_in_loop(launch.blocks(), [&] { check_marks(launch); });
    return true;
  });
}

}  // namespace shard::gpu
