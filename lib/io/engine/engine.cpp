// Implements Transfer, and the inline engine, which makes blocking calls inside start().
#include "io/engine/engine.h"

#include <algorithm>

#include "base/threads/job.h"

namespace shard {
namespace {

class InlineEngine final : public Engine {
 public:
  void start_local(Transfer& transfer) override {
    constexpr std::size_t requests_per_task = 16;
    parallel_each(transfer.requests.size(), requests_per_task,
                  [&](std::size_t i) { transfer.requests[i].run_blocking(); });
  }

  [[nodiscard]] std::string name() const override { return "plain calls"; }
  [[nodiscard]] bool overlaps() const override { return false; }
};

}  // namespace

void Transfer::begin() {
  unfinished_ = requests.size();
  running_ = !requests.empty();
}

void Transfer::finish_one() {
  if (--unfinished_ > 0) return;
  // Notified under the lock, since the waiter may destroy this object as soon as it is free.
  const std::scoped_lock lock(mutex_);
  running_ = false;
  finished_.notify_one();
}

void Transfer::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [this] { return !running_; });
}

void Engine::start(Transfer& transfer) {
  if (std::ranges::count(transfer.requests, Request::Step::fetch, &Request::step) == 0) {
    start_local(transfer);
    return;
  }
  transfer.begin();
  for (Request& request : transfer.requests) {
    if (request.step() == Request::Step::fetch) {
      request.start_fetch([&transfer] { transfer.finish_one(); });
    } else {
      request.run_blocking();
      transfer.finish_one();
    }
  }
}

std::unique_ptr<Engine> make_inline_engine() { return std::make_unique<InlineEngine>(); }

}  // namespace shard
