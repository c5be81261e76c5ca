#include <algorithm>
#include <system_error>
#include <thread>

#include "io/backlog.h"
#include "io/engine.h"

namespace shard {
namespace {

constexpr unsigned local_depth = 64;

class ThreadEngine final : public Engine {
 public:
  ThreadEngine(unsigned depth, std::string name)
      : max_depth_(depth), depth_(std::min(depth, local_depth)), name_(std::move(name)) {
    threads_.reserve(depth);
    threads_.emplace_back([this] { serve(); });
  }

  ~ThreadEngine() override {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    work_arrived_.notify_all();
  }

  void start(Transfer& transfer) override {
    const std::scoped_lock lock(mutex_);
    backlog_.add(transfer);
    call_for_help();
  }

  void expect_slow_opens() override {
    const std::scoped_lock lock(mutex_);
    depth_ = max_depth_;
  }

  [[nodiscard]] std::string name() const override { return name_; }

 private:
  /// Each thread that takes a request calls the next, so only as many run as the work can occupy.
  void call_for_help() {
    if (backlog_.empty()) return;
    if (idle_ > 0) {
      work_arrived_.notify_one();
    } else if (threads_.size() < depth_) {
      try {
        threads_.emplace_back([this] { serve(); });
      } catch (const std::system_error&) {
        depth_ = threads_.size();  // the process is at its limit; those it has will do
      }
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      ++idle_;
      work_arrived_.wait(lock, [this] { return closing_ || !backlog_.empty(); });
      --idle_;
      if (closing_) return;
      const Backlog::Item item = backlog_.take();
      call_for_help();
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
  std::condition_variable work_arrived_;
  Backlog backlog_;
  std::size_t idle_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;  // last, so they are joined while the rest still stands
};

}  // namespace

std::unique_ptr<Engine> make_thread_engine(unsigned depth, std::string name) {
  return std::make_unique<ThreadEngine>(depth, std::move(name));
}

}  // namespace shard
