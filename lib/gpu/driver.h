// Pins memory in the CUDA contexts of the calling program, such as PyTorch's.
// These calls use the driver that is already loaded. They create no context, and need no toolkit.
#pragma once

#include <cstddef>
#include <span>

namespace shard::gpu {

/// Returns false if the program has not used a GPU so far, or if the driver refuses.
[[nodiscard]] bool pin_for_program(std::span<std::byte> pages);

/// Waits for all work that the program has queued so far, on every stream of every GPU. Returns
/// false if some of the work may still be running.
[[nodiscard]] bool wait_for_program();

void unpin_for_program(std::span<std::byte> pages);

}  // namespace shard::gpu
