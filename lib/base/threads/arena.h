// Arena: a oneTBB arena that is served by threads of our own.
#pragma once

#include <functional>
#include <memory>

namespace shard {

/// oneTBB ends the process if it cannot start a thread, so it is never asked to. This class starts
/// the threads on first use, and makes do with fewer if the process is at its limit. Thread-safe.
class Arena {
 public:
  /// `threads` includes the one that calls execute().
  explicit Arena(unsigned threads);
  ~Arena();

  /// Runs `work`, confining the parallel algorithms that it calls to this arena.
  void execute(const std::function<void()>& work);

  /// Whether the calling thread is in any Arena. Elsewhere, a parallel algorithm would make oneTBB
  /// start threads.
  static bool has_current_thread();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shard
