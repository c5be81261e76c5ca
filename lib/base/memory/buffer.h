// Buffer: page-aligned anonymous memory, the one kind that direct I/O and CUDA pinning both accept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace shard {

/// The alignment that direct I/O needs on any device, including those with 4 KiB sectors.
inline constexpr std::size_t page_bytes = 4096;

/// Whether a forked child sees a Buffer. A fork during a direct read could corrupt inherited pages.
enum class OnFork : std::uint8_t { unmapped, inherited };

/// Pages cost nothing until they are touched.
class Buffer {
 public:
  using Finalizer = std::function<void(std::span<std::byte>)>;

  Buffer() = default;
  /// Throws std::bad_alloc.
  explicit Buffer(std::size_t bytes, OnFork on_fork = OnFork::unmapped);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }
  [[nodiscard]] std::size_t size() const { return pages_ ? pages_.get_deleter().bytes : 0; }
  [[nodiscard]] std::span<std::byte> span() const { return {data(), size()}; }
  /// If set, it is called just before the pages are unmapped, for example to unpin them.
  [[nodiscard]] Finalizer& finalizer() { return pages_.get_deleter().finalizer; }

 private:
  struct Unmap {
    std::size_t bytes;
    Finalizer finalizer;
    void operator()(std::byte* pages) const;
  };
  std::unique_ptr<std::byte, Unmap> pages_;
};

}  // namespace shard
