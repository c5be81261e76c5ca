// Keeps the list of a process's pinned memory, follows it through forks, and polls its events.
#include "gpu/pinned_pages.h"

#include <pthread.h>
#include <shard/error.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/stopwatch.h"
#include "gpu/driver.h"

namespace shard::gpu {

struct PinnedRegion {
  enum class LoanStage : std::uint8_t { idle, lent, dropped, marked };

  /// Shared. Before Linux 5.9, a write after a fork would move a private page away from the GPU.
  Buffer pages;
  /// An untouched private mapping of the same file, which replaces `pages` in a forked child.
  Buffer for_child;
  std::atomic<LoanStage> stage = LoanStage::idle;
  std::atomic<bool> is_retired = false;
  WorkMarker marker;  ///< For the main thread only.
};

namespace {

using LoanStage = PinnedRegion::LoanStage;

/// With this many regions still to be freed, no more are pinned.
constexpr std::ptrdiff_t max_unwanted = 16;
/// How long an event may take to pass on a GPU that counts as having no work.
constexpr double idle_event_seconds = 0.0005;

/// The ID of a process is that of its main thread. In a forked child, no thread has this one.
const pid_t main_thread = getpid();

struct PinnedRegions {
  /// Only the main thread changes `all`. The lock is held across a fork, and never during a call
  /// to CUDA.
  std::mutex mutex;
  std::vector<std::shared_ptr<PinnedRegion>> all;
  WorkMarker probe;  ///< The last test for an idle GPU, until it has passed.
  bool was_refused = false;
  bool has_failed = false;
};

PinnedRegions& regions() {
  static PinnedRegions& one = *new PinnedRegions;  // batches may be dropped as the process ends
  return one;
}

bool& thread_is_capturing() {
  thread_local bool is_capturing = false;
  return is_capturing;
}

bool may_call_cuda() {
  return syscall(SYS_gettid) == main_thread && !thread_is_capturing() && !regions().has_failed;
}

bool is_unwanted(const std::shared_ptr<PinnedRegion>& region) { return region.use_count() == 1; }

bool may_pin() {
  if (!may_call_cuda() || regions().was_refused ||
      std::ranges::count_if(regions().all, is_unwanted) >= max_unwanted) {
    return false;
  }
  const ProgramContexts contexts;
  return contexts.are_usable() && contexts.fault() == DriverFault::none;
}

void before_fork() {
  regions().mutex.lock();
  for (const std::shared_ptr<PinnedRegion>& region : regions().all) {
    if (region->stage == LoanStage::lent) region->is_retired = true;
  }
}

void after_fork_in_child() {
  for (const std::shared_ptr<PinnedRegion>& region : regions().all) {
    const std::size_t bytes = region->pages.size();
    mremap(region->for_child.data(), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
           region->pages.data());
    region->for_child = {};
    region->is_retired = true;
  }
  regions().all.clear();
  regions().mutex.unlock();
}

bool watch_forks() {
  static const bool is_watching =
      pthread_atfork(before_fork, [] { regions().mutex.unlock(); }, after_fork_in_child) == 0;
  return is_watching;
}

bool map_over(const Buffer& buffer, int file, int sharing) {
  return mmap(buffer.data(), buffer.size(), PROT_READ | PROT_WRITE, sharing | MAP_FIXED, file, 0) !=
         MAP_FAILED;
}

void update_stage(PinnedRegion& region, ProgramContexts& contexts) {
  if (region.stage == LoanStage::dropped) {
    region.marker = contexts.mark();
    region.stage = LoanStage::marked;
  }
  if (region.stage == LoanStage::marked && contexts.has_passed(region.marker))
    region.stage = LoanStage::idle;
}

bool gpus_are_idle(ProgramContexts& contexts) {
  WorkMarker& probe = regions().probe;
  if (!contexts.has_passed(probe)) return false;
  probe = contexts.mark();
  const Stopwatch clock;
  for (bool is_late = false; !is_late;) {
    is_late = clock.seconds() > idle_event_seconds;
    if (contexts.has_passed(probe)) return true;
  }
  return false;
}

/// Unpinning may wait for all queued work, so it is left until there is none.
void free_unwanted(ProgramContexts& contexts) {
  std::vector<std::shared_ptr<PinnedRegion>> unwanted;
  for (const std::shared_ptr<PinnedRegion>& region : regions().all) {
    if (is_unwanted(region) && region->stage == LoanStage::idle) unwanted.push_back(region);
  }
  if (unwanted.empty() || !gpus_are_idle(contexts)) return;
  for (const std::shared_ptr<PinnedRegion>& region : unwanted) {
    contexts.unpin(region->pages.span());
    const std::scoped_lock lock(regions().mutex);
    std::erase(regions().all, region);
  }
}

}  // namespace

std::optional<PinnedPages> PinnedPages::allocate(std::size_t bytes) {
  if (!may_pin()) return std::nullopt;
  // Exceeding `ulimit -f` would end the process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes > limit.rlim_cur)
    return std::nullopt;
  const int file = memfd_create("shardpack-pinned", MFD_CLOEXEC);
  if (file < 0) return std::nullopt;
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &file, [](const int* number) { close(*number); });
  return ftruncate(file, static_cast<off_t>(bytes)) == 0 ? map(file, bytes) : std::nullopt;
}

std::optional<PinnedPages> PinnedPages::map(int file, std::size_t bytes) {
  if (!may_pin() || !watch_forks()) return std::nullopt;
  const auto region = std::make_shared<PinnedRegion>();
  region->pages = Buffer(bytes);
  region->for_child = Buffer(bytes);
  if (!map_over(region->pages, file, MAP_SHARED) ||
      !map_over(region->for_child, file, MAP_PRIVATE | MAP_NORESERVE)) {
    return std::nullopt;
  }
  madvise(region->pages.data(), region->pages.size(), MADV_HUGEPAGE);  // if shmem_enabled allows
  if (ProgramContexts contexts; !contexts.are_usable() || !contexts.pin(region->pages.span())) {
    regions().was_refused = true;  // each further attempt might touch every page before it fails
    return std::nullopt;
  }
  const std::scoped_lock lock(regions().mutex);
  regions().all.push_back(region);
  return PinnedPages(region);
}

PinnedPages::State PinnedPages::state() const {
  const LoanStage stage = region_->stage;
  if (region_->is_retired) return State::retired;
  if (stage == LoanStage::idle) return State::idle;
  return stage == LoanStage::lent ? State::lent : State::busy;
}

std::size_t PinnedPages::size() const { return region_->pages.size(); }

std::shared_ptr<Buffer> PinnedPages::lend() const {
  const std::scoped_lock lock(regions().mutex);
  if (state() != State::idle) return nullptr;
  region_->stage = LoanStage::lent;
  return {&region_->pages, [region = region_](Buffer*) { region->stage = LoanStage::dropped; }};
}

void poll_pinned_pages() {
  if (!may_call_cuda() || regions().all.empty()) return;
  ProgramContexts contexts;
  if (contexts.are_usable()) {
    for (const std::shared_ptr<PinnedRegion>& region : regions().all)
      update_stage(*region, contexts);
    free_unwanted(contexts);
  }
  // The program learns of any other error, such as a failed kernel, from its own next call.
  regions().has_failed = contexts.fault() != DriverFault::none;
  if (contexts.fault() == DriverFault::broke_capture) {
    throw Error(ErrorKind::usage, {},
                "the Loader was asked for a batch while a CUDA graph was being captured, and its "
                "check on pinned batches has invalidated the capture. Take no batches during a "
                "capture, or set pin_memory to false");
  }
}

void set_thread_is_capturing(bool is_capturing) { thread_is_capturing() = is_capturing; }

}  // namespace shard::gpu
