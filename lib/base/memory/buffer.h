#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace shard {

/// What direct I/O needs of addresses, offsets and lengths on any device, 4 KiB sectors included.
inline constexpr std::size_t page_bytes = 4096;

/// Page-aligned anonymous memory: the one kind that direct I/O and CUDA pinning both accept.
/// Pages cost nothing until they are touched.
class Buffer {
 public:
  Buffer() = default;
  /// Throws std::bad_alloc.
  explicit Buffer(std::size_t bytes);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }
  [[nodiscard]] std::size_t size() const { return pages_ ? pages_.get_deleter().bytes : 0; }
  [[nodiscard]] std::span<std::byte> span() const { return {data(), size()}; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* pages) const;
  };
  std::unique_ptr<std::byte, Unmap> pages_;
};

}  // namespace shard
