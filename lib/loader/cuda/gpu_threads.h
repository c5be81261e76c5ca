// Keeps the loader's CUDA calls on threads of its own. The program's threads have a current device
// and a capture mode that must stay as they are, and a forked child may not call CUDA at all.
#pragma once

#include "gpu/runtime.h"

namespace shard::loading {

/// Call at the start of each task on one of the loader's threads. It selects the GPU, and lets the
/// thread allocate and wait while the program captures a CUDA graph.
void enter_gpu(const gpu::Gpu& gpu);

/// Throws a usage Error if this process was forked after a loader had used CUDA.
void require_not_forked();
[[nodiscard]] bool is_forked();

/// Runs `destroy` on a thread that has entered the GPU, and waits a second at most, since freeing
/// waits for the GPU. In a forked child it does nothing.
void destroy_on_gpu(const gpu::Gpu& gpu, std::function<void()> destroy) noexcept;

/// Makes an owner of CUDA objects, whose last reference may be dropped anywhere.
template <class T, class... Arguments>
std::shared_ptr<T> make_on_gpu(const gpu::Gpu& gpu, Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...),
          [gpu](T* object) { destroy_on_gpu(gpu, [object] { delete object; }); }};
}

}  // namespace shard::loading
