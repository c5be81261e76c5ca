// ThreadEngine: runs I/O requests as blocking calls on a ThreadPool, where io_uring cannot be used.
#include <algorithm>
#include <mutex>

#include "base/threads/thread_pool.h"
#include "io/engine/engine.h"

namespace shard {
namespace {

constexpr unsigned local_disk_depth = 64;

class ThreadEngine final : public Engine {
 public:
  ThreadEngine(unsigned depth, std::string name)
      : max_depth_(depth), depth_(std::min(depth, local_disk_depth)), name_(std::move(name)) {}

  void start_local(Transfer& transfer) override {
    std::unique_lock lock(mutex_);
    backlog_.add(transfer);
    add_worker();
    if (workers_ == 0) drain_backlog(lock);  // the process may start no thread
  }

  void expect_slow_opens() override {
    const std::scoped_lock lock(mutex_);
    depth_ = max_depth_;
  }

  [[nodiscard]] std::string name() const override { return name_; }

 private:
  /// Each worker that takes a request starts the next, so only as many run as the work can occupy.
  void add_worker() {
    if (backlog_.empty() || workers_ >= depth_) return;
    const bool is_added = pool_.try_add([this] {
      std::unique_lock lock(mutex_);
      drain_backlog(lock);
      --workers_;
    });
    if (is_added) ++workers_;
  }

  void drain_backlog(std::unique_lock<std::mutex>& lock) {
    while (!backlog_.empty()) {
      const Backlog::QueuedRequest item = backlog_.take();
      add_worker();
      lock.unlock();
      item.request->run_blocking();
      item.transfer->finish_one();
      lock.lock();
    }
  }

  std::size_t max_depth_;
  std::size_t depth_;
  std::string name_;
  std::mutex mutex_;
  Backlog backlog_;
  std::size_t workers_ = 0;
  ThreadPool pool_{{.max_threads = max_depth_}};  // last: joined before the rest is destroyed
};

}  // namespace

std::unique_ptr<Engine> make_thread_engine(unsigned depth, std::string name) {
  return std::make_unique<ThreadEngine>(depth, std::move(name));
}

}  // namespace shard
