// Pinning for a program that uses CUDA by itself, as PyTorch does. These calls go to the driver
// that it has loaded and the contexts that it has made. They make none, and need no toolkit.
#pragma once

#include <cstddef>
#include <span>

namespace shard::gpu {

/// Returns false if the program has not used a GPU so far, or if the driver refuses.
[[nodiscard]] bool pin_for_program(std::span<std::byte> pages);

/// Waits for all work that the program has queued so far, on every stream of every GPU. Returns
/// false if that is not certain to have ended.
[[nodiscard]] bool await_program();

void unpin_for_program(std::span<std::byte> pages);

}  // namespace shard::gpu
