// Implements EngineSelector: tries io_uring, and falls back to threads.
#include "io/engine/engine_selector.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/message.h"

namespace shard {

unsigned descriptor_allowance() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<unsigned>(std::clamp<rlim_t>(limit.rlim_cur / 3, 1, 4096));
}

EngineSelector::EngineSelector(IoEngine wanted, unsigned threads, unsigned depth)
    : wanted_(wanted), threads_(threads), depth_(std::min(depth, max_queue_depth)) {
  if (wanted_ == IoEngine::uring) queued();
}

Engine& EngineSelector::choose(bool in_memory) {
  return in_memory && wanted_ == IoEngine::automatic ? *inline_ : queued();
}

Engine& EngineSelector::queued() {
  constexpr unsigned max_rings = 8;
  const std::scoped_lock lock(mutex_);
  if (queued_) return *queued_;
  const unsigned depth = std::min(depth_, descriptor_allowance());
  std::string name = "thread pool";
  if (wanted_ != IoEngine::threads) {
    try {
      queued_ = make_uring_engine(depth, std::min(threads_, max_rings));
      return *queued_;
    } catch (const Error& refusal) {
      if (wanted_ == IoEngine::uring) {
        throw make_error(ErrorKind::io, {},
                         message("{}. Pass <io threads> to work without io_uring", refusal.what()));
      }
      name += fmt::format(" ({})", refusal.what());
    }
  }
  queued_ = make_thread_engine(depth, name);
  return *queued_;
}

}  // namespace shard
