#include "source/files/read_method.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "base/memory/buffer.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

/// So many slow opens settle the matter, and each further one would only cost its time.
constexpr std::size_t enough_slow_opens = 4;

struct Evidence {
  std::size_t files = 0;
  std::size_t cached = 0;
  std::size_t slow_opens = 0;
  bool keeps_access_time = true;
  bool takes_direct_reads = true;
};

bool is_cached(const File& file, std::uint64_t offset, const Buffer& page) {
  if (file.lives_in_memory()) return true;
  // mincore() claims that everything is resident for a file that we may not write.
  const iovec first_byte{page.data(), 1};
  return preadv2(file.descriptor(), &first_byte, 1, static_cast<off_t>(offset), RWF_NOWAIT) >= 0;
}

/// Files are read to their place in the tar, which is aligned to a block but not to a page.
bool takes_direct_reads(const File& file, const Buffer& page) {
  return file.bypass_cache() &&
         pread(file.descriptor(), page.data() + tar::block_bytes, tar::block_bytes, 0) >= 0;
}

void try_file(const FileProbe& spot, const Buffer& page, Evidence& evidence) {
  if (spot.path.empty()) {
    ++evidence.files;
    evidence.cached += is_cached(*spot.file, spot.offset, page) ? 1U : 0U;
    return;
  }
  const int folder = spot.file->descriptor();
  const char* path = spot.path.c_str();
  const Stopwatch clock;
  long descriptor = os().open(folder, path, O_RDONLY | O_NONBLOCK | O_NOATIME);
  if (descriptor == -EPERM) {
    evidence.keeps_access_time = false;
    descriptor = os().open(folder, path, O_RDONLY | O_NONBLOCK);
  }
  if (descriptor < 0) return;
  const File file(static_cast<int>(descriptor), {});
  ++evidence.files;
  if (clock.seconds() > slow_call_seconds) ++evidence.slow_opens;
  if (is_cached(file, spot.offset, page)) {
    ++evidence.cached;
  } else if (evidence.files == evidence.cached + 1) {
    evidence.takes_direct_reads = takes_direct_reads(file, page);
  }
}

}  // namespace

std::string ReadMethod::describe() const {
  return engine->name() + ((open_flags & O_DIRECT) != 0 ? ", direct" : ", through the page cache");
}

ReadMethod choose_read_method(EngineSelector& engines, std::span<const FileProbe> typical) {
  const Buffer page(page_bytes);
  Evidence evidence;
  for (const FileProbe& spot : typical) {
    try_file(spot, page, evidence);
    if (evidence.slow_opens == enough_slow_opens && evidence.files == enough_slow_opens) break;
  }
  const bool mostly_cached = 2 * evidence.cached > evidence.files;
  const bool opens_are_slow = 2 * evidence.slow_opens > evidence.files;
  ReadMethod method{.engine =
                        &engines.choose(evidence.cached == evidence.files && !opens_are_slow)};
  if (opens_are_slow) method.engine->expect_slow_opens();
  // Updating access times would turn each read into a write to the source's file system.
  if (evidence.keeps_access_time) method.open_flags |= O_NOATIME;
  if (evidence.takes_direct_reads && !mostly_cached) method.open_flags |= O_DIRECT;
  return method;
}

}  // namespace shard
