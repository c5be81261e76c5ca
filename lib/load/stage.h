#pragma once

#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <vector>

namespace shard::loading {

/// Threads that begin tasks in the order given. A call on a dead mount may never return, so
/// destruction leaves such a thread behind: a task must own all that it uses.
class Stage {
 public:
  explicit Stage(unsigned threads);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  /// Drops the tasks that have not begun, and waits a second at most for the others.
  ~Stage();

  /// The future has what the task threw, and breaks if it is dropped.
  std::shared_future<void> add(std::function<void()> task);

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
  std::size_t max_threads_;
  std::vector<std::thread> threads_;
};

}  // namespace shard::loading
