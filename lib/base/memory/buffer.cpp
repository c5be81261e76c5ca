// Maps and unmaps the pages of a Buffer.
#include "base/memory/buffer.h"

#include <sys/mman.h>

#include <new>

#include "formats/common/bytes.h"

namespace shard {

Buffer::Buffer(std::size_t bytes, OnFork on_fork) {
  bytes = round_up(bytes, page_bytes);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  // Both calls are advice, so failure is harmless. Huge pages make direct transfers cheaper to pin.
  if (on_fork == OnFork::unmapped) madvise(pages, bytes, MADV_DONTFORK);
  madvise(pages, bytes, MADV_HUGEPAGE);
  pages_ = {static_cast<std::byte*>(pages), Unmap{bytes, nullptr}};
}

void Buffer::Unmap::operator()(std::byte* pages) const {
  if (finalizer) finalizer({pages, bytes});
  munmap(pages, bytes);
}

}  // namespace shard
