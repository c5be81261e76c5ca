// Asks the kernel about a page by a read that may not wait, or else by mincore().
#include "io/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

namespace shard {
namespace {

/// Asks mincore() about the page at `offset`.
bool is_resident(const File& file, std::uint64_t offset) {
  const auto page_size = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  void* page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.descriptor(),
                    static_cast<off_t>(offset - (offset % page_size)));
  if (page == MAP_FAILED) return false;
  unsigned char state = 0;
  mincore(page, 1, &state);
  munmap(page, 1);
  return (state & 1) != 0;
}

}  // namespace

std::optional<bool> is_cached(const File& file, std::uint64_t offset) {
  if (file.lives_in_memory()) return true;
  char byte = 0;
  const iovec first_byte{&byte, 1};
  if (preadv2(file.descriptor(), &first_byte, 1, static_cast<off_t>(offset), RWF_NOWAIT) >= 0)
    return true;
  if (errno != EOPNOTSUPP) return false;
  // overlayfs, NFS and FUSE refuse that flag. mincore() is second best: of a file that we may not
  // write, it calls every page resident, even one far past the end.
  constexpr std::uint64_t past_any_end = std::uint64_t{1} << 50;
  if (is_resident(file, past_any_end)) return std::nullopt;
  return is_resident(file, offset) || offset >= file.size();
}

void expect_sequential_reads(const File& file) {
  posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_SEQUENTIAL);
}

}  // namespace shard
