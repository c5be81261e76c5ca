// PinnedPages: memory that is pinned for the calling program's GPU, and lent to that program.
//
// The program may queue a copy from the pages on any stream, and drop them at once. So they are
// lent again only after an event that covers all its streams. Recording such an event invalidates
// any capture of a CUDA graph, and CUDA cannot be asked whether there is one. For that reason only
// the main thread calls CUDA here, and only when it asks for a batch: never in a destructor, and
// never in a forked child. No call waits for the GPU's work.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/memory/buffer.h"

namespace shard::gpu {

struct PinnedRegion;

/// A handle, which any thread may use or destroy. After the last handle and the last loan are gone,
/// poll_pinned_pages() unpins and frees the memory.
class PinnedPages {
 public:
  enum class State : std::uint8_t {
    idle,
    lent,
    busy,     ///< No longer lent, but a GPU may still be reading the pages.
    retired,  ///< A forked process may be using the pages, so they are never lent again.
  };

  /// New memory. Empty if the program does not use a GPU so far, or if nothing can be pinned now.
  /// Throws std::bad_alloc.
  static std::optional<PinnedPages> allocate(std::size_t bytes);
  /// Likewise, for the start of a file in memory. The file may be closed afterwards.
  static std::optional<PinnedPages> map(int file, std::size_t bytes);

  [[nodiscard]] State state() const;
  [[nodiscard]] std::size_t size() const;
  /// Null unless the pages are idle. A child that is forked during the loan can read them, and its
  /// writes are its own.
  [[nodiscard]] std::shared_ptr<Buffer> lend() const;

 private:
  explicit PinnedPages(std::shared_ptr<PinnedRegion> region) : region_(std::move(region)) {}

  std::shared_ptr<PinnedRegion> region_;
};

/// Finds out which busy pages have become idle, in the whole process, and frees unwanted ones.
/// After an error from CUDA, busy pages stay busy and no more are pinned. Throws Error only if it
/// has invalidated a capture.
void poll_pinned_pages();

/// Tells whether the calling thread is capturing a CUDA graph, during which it will not call CUDA.
void set_thread_is_capturing(bool is_capturing);

}  // namespace shard::gpu
