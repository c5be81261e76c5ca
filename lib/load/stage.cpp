#include "load/stage.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace shard::loading {

struct Stage::Queue {
  struct Task {
    std::function<void()> work;
    std::promise<void> done;

    void run() {
      try {
        // What it holds is let go first, so that whoever waits finds it recycled.
        std::exchange(work, {})();
        done.set_value();
      } catch (...) {
        done.set_exception(std::current_exception());
      }
    }
  };

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return is_closing || !tasks.empty(); });
      if (is_closing) break;
      Task task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task.run();
      lock.lock();
    }
    ++ended_threads;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  std::size_t ended_threads = 0;
  bool is_closing = false;
};

Stage::Stage(unsigned threads) : queue_(std::make_shared<Queue>()), max_threads_(threads) {}

Stage::~Stage() {
  std::unique_lock lock(queue_->mutex);
  queue_->is_closing = true;
  queue_->tasks.clear();
  queue_->changed.notify_all();
  const bool have_ended = queue_->changed.wait_for(
      lock, std::chrono::seconds(1), [this] { return queue_->ended_threads == threads_.size(); });
  lock.unlock();
  for (std::thread& thread : threads_) have_ended ? thread.join() : thread.detach();
}

std::shared_future<void> Stage::add(std::function<void()> task) {
  if (threads_.size() < max_threads_) threads_.emplace_back([queue = queue_] { queue->serve(); });
  std::unique_lock lock(queue_->mutex);
  std::shared_future<void> done = queue_->tasks.emplace_back(std::move(task)).done.get_future();
  lock.unlock();
  queue_->changed.notify_one();
  return done;
}

}  // namespace shard::loading
