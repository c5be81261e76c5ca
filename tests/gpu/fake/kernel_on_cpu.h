// Lets a kernel's source run on the CPU. Include it before the kernel, as it defines CUDA's
// keywords. Only one kernel runs at a time, since its caller holds a FakeCall.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace shard::test {

struct KernelIndices {
  uint3 block{};
  uint3 thread{};
};

inline KernelIndices& kernel_indices() {
  static KernelIndices indices;
  return indices;
}

/// For a kernel without barriers, shuffles and shared memory. Each thread runs to its end in turn.
void run_in_loop(unsigned blocks, const std::function<void()>& kernel);
/// Gives each thread a fiber. A warp runs as far as it can before the next begins, and each block
/// finds its shared memory poisoned.
void run_on_fibers(unsigned blocks, const std::function<void()>& kernel);

void wait_for_block();
/// Waits for the whole warp, and returns the value of the lane whose number differs by `lane_mask`.
std::uint32_t exchange_in_warp(std::uint32_t value, int lane_mask);

}  // namespace shard::test

#undef __global__
#undef __device__
#undef __shared__
#undef __launch_bounds__
#define __global__ static
#define __device__
#define __shared__ static __attribute__((section("fake_shared_memory")))
#define __launch_bounds__(threads)
#define blockIdx ::shard::test::kernel_indices().block
#define threadIdx ::shard::test::kernel_indices().thread
#define __syncthreads ::shard::test::wait_for_block
#define __shfl_xor_sync(lanes, value, lane_mask) ::shard::test::exchange_in_warp(value, lane_mask)
