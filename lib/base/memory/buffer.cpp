#include "base/memory/buffer.h"

#include <sys/mman.h>

#include <new>

#include "formats/common/bytes.h"

namespace shard {

Buffer::Buffer(std::size_t bytes) {
  bytes = round_up(bytes, page_bytes);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  // Both are advice, so failure is harmless. A fork during a direct read could corrupt its data,
  // and huge pages make each direct transfer cheaper to pin.
  madvise(pages, bytes, MADV_DONTFORK);
  madvise(pages, bytes, MADV_HUGEPAGE);
  pages_ = {static_cast<std::byte*>(pages), Unmap{bytes}};
}

void Buffer::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

}  // namespace shard
