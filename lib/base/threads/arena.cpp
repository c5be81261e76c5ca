// Implements Arena: every slot is reserved for a thread of ours, which takes tasks while it waits.
#include "base/threads/arena.h"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <list>
#include <mutex>
#include <system_error>
#include <thread>

namespace shard {
namespace {

/// Counts the arenas that the current thread has entered.
class ArenaVisit {
 public:
  ArenaVisit() { ++depth(); }
  ArenaVisit(const ArenaVisit&) = delete;
  ArenaVisit& operator=(const ArenaVisit&) = delete;
  ~ArenaVisit() { --depth(); }

  static unsigned& depth() {
    thread_local unsigned count = 0;
    return count;
  }
};

/// A thread that waits for a task which never runs, and meanwhile takes the arena's other tasks.
class ArenaThread {
 public:
  explicit ArenaThread(tbb::task_arena& arena)
      : thread_([this, &arena] {
          const ArenaVisit visit;
          arena.execute([this] { group_.wait(); });
        }) {}

  /// Ends the wait. Call it before destruction.
  void release() { pending_ = {}; }

 private:
  tbb::task_group group_;
  tbb::task_handle pending_ = group_.defer([] {});
  std::jthread thread_;  // last: joined before the rest is destroyed
};

}  // namespace

struct Arena::State {
  explicit State(unsigned count) : arena(static_cast<int>(count), count), wanted(count - 1) {}

  void start_threads() {
    try {
      while (threads.size() < wanted) threads.emplace_back(arena);
    } catch (const std::system_error&) {
      wanted = threads.size();
    }
  }

  tbb::task_arena arena;
  std::size_t wanted;
  std::once_flag started;
  std::list<ArenaThread> threads;
};

Arena::Arena(unsigned threads) : state_(std::make_unique<State>(threads)) {}

Arena::~Arena() {
  for (ArenaThread& thread : state_->threads) thread.release();
}

void Arena::execute(const std::function<void()>& work) {
  std::call_once(state_->started, &State::start_threads, *state_);
  const ArenaVisit visit;
  state_->arena.execute(work);
}

bool Arena::has_current_thread() { return ArenaVisit::depth() > 0; }

}  // namespace shard
