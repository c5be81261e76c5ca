// Starts the kernels. Their bodies are in headers, so that the tests can run them on a CPU.
#include "gpu/kernels/checksum_kernel.h"
#include "gpu/kernels/crop_kernel.h"
#include "gpu/kernels/mark_kernel.h"

namespace shard::gpu {
namespace {

template <class Launch>
cudaError_t start(void (*kernel)(Launch), const Launch& launch, cudaStream_t stream) {
  cudaGetLastError();  // clears any error that another library left
  kernel<<<launch.blocks(), block_threads, 0, stream>>>(launch);
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream) {
  return start(checksum_ranges, launch, stream);
}

cudaError_t launch_crops(const CropLaunch& launch, cudaStream_t stream) {
  return start(crop_images, launch, stream);
}

cudaError_t launch_mark_check(const MarkLaunch& launch, cudaStream_t stream) {
  return start(check_marks, launch, stream);
}

}  // namespace shard::gpu
