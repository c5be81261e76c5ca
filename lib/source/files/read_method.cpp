// Probes files for whether they are cached, slow to open, and readable with O_DIRECT.
#include "source/files/read_method.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "base/memory/buffer.h"
#include "formats/tar/header.h"
#include "io/page_cache.h"

namespace shard {
namespace {

/// This many slow opens are proof enough, and each further one would only cost time.
constexpr std::size_t enough_slow_opens = 4;

struct ProbeResults {
  std::size_t files = 0;
  std::size_t cached = 0;
  std::size_t cold = 0;  ///< The state of the remaining files is unknown.
  std::size_t slow_opens = 0;
  bool keeps_access_time = true;
  bool takes_direct_reads = true;

  void count(std::optional<bool> is_cached) {
    ++files;
    if (is_cached) ++(*is_cached ? cached : cold);
  }
};

/// Files are read to their offset in the tar, which is aligned to a block but not to a page.
bool takes_direct_reads(const File& file, const Buffer& page) {
  return file.bypass_cache() &&
         pread(file.descriptor(), page.data() + tar::block_bytes, tar::block_bytes, 0) >= 0;
}

void probe_file(const FileProbe& probe, const Buffer& page, ProbeResults& results) {
  if (probe.path.empty()) {
    results.count(is_cached(*probe.file, probe.offset));
    return;
  }
  const int folder = probe.file->descriptor();
  const char* path = probe.path.c_str();
  const Stopwatch clock;
  long descriptor = os().open(folder, path, O_RDONLY | O_NONBLOCK | O_NOATIME);
  if (descriptor == -EPERM) {
    results.keeps_access_time = false;
    descriptor = os().open(folder, path, O_RDONLY | O_NONBLOCK);
  }
  if (descriptor < 0) return;
  const File file(static_cast<int>(descriptor), {});
  if (clock.seconds() > slow_call_seconds) ++results.slow_opens;
  const std::size_t cold_before = results.cold;
  results.count(is_cached(file, probe.offset));
  if (cold_before == 0 && results.cold == 1)
    results.takes_direct_reads = takes_direct_reads(file, page);
}

}  // namespace

std::string ReadMethod::describe() const {
  if (is_remote) return "ranged requests";
  return engine->name() + ((open_flags & O_DIRECT) != 0 ? ", direct" : ", through the page cache");
}

ReadMethod choose_read_method(EngineSelector& engines, std::span<const FileProbe> typical) {
  if (std::ranges::any_of(typical,
                          [](const FileProbe& probe) { return probe.file->remote() != nullptr; }))
    return {.engine = &engines.choose(false), .is_remote = true};
  const Buffer page(page_bytes);
  ProbeResults results;
  for (const FileProbe& probe : typical) {
    probe_file(probe, page, results);
    if (results.slow_opens == enough_slow_opens && results.files == enough_slow_opens) break;
  }
  const bool mostly_cold = 2 * results.cold >= results.files;
  const bool opens_are_slow = 2 * results.slow_opens > results.files;
  ReadMethod method{.engine = &engines.choose(results.cached == results.files && !opens_are_slow)};
  if (opens_are_slow) method.engine->expect_slow_opens();
  // Updating access times would turn each read into a write to the source's file system.
  if (results.keeps_access_time) method.open_flags |= O_NOATIME;
  if (results.takes_direct_reads && mostly_cold) method.open_flags |= O_DIRECT;
  return method;
}

}  // namespace shard
