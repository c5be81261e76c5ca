// Engine: carries out batches of reads and writes, by io_uring, by threads or inline.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/engine/request.h"

namespace shard {

/// Requests that are started together and awaited together. Destruction waits for them, so a
/// Transfer declared after the memory it uses keeps that memory safe.
class Transfer {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { wait(); }

  /// Do not touch between Engine::start() and the end of wait().
  std::vector<Request> requests;

  void wait();

  // For engines.
  void begin();
  void finish_one();

 private:
  std::atomic<std::size_t> unfinished_ = 0;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool running_ = false;
};

/// The requests that an engine has accepted and not yet begun. The engine provides the lock.
class Backlog {
 public:
  struct QueuedRequest {
    Transfer* transfer = nullptr;
    Request* request = nullptr;
  };

  void add(Transfer& transfer) {
    transfer.begin();
    if (transfer.requests.empty()) return;
    // A write frees a buffer, so it does not queue behind thousands of small reads.
    const bool writes = transfer.requests.front().step() == Request::Step::write;
    (writes ? writes_ : reads_).push_back({&transfer, transfer.requests.data()});
  }

  [[nodiscard]] bool empty() const { return writes_.empty() && reads_.empty(); }

  QueuedRequest take() {
    std::deque<QueuedRequest>& queue = writes_.empty() ? reads_ : writes_;
    const QueuedRequest item = queue.front();
    if (item.request == &item.transfer->requests.back()) {
      queue.pop_front();
    } else {
      ++queue.front().request;
    }
    return item;
  }

 private:
  // One item for each transfer, pointing at its next request.
  std::deque<QueuedRequest> writes_;
  std::deque<QueuedRequest> reads_;
};

/// Carries out requests in any order. Thread-safe. Must outlive its transfers.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Failures are reported in each request. Reads from a store go to that store's own threads.
  void start(Transfer& transfer);
  /// Tells the engine that an open may wait for a server, even if the name is cached.
  virtual void expect_slow_opens() {}
  /// Such as `io_uring`, with the reason if it is not the first choice.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether requests proceed while the caller does other work, so that reading ahead pays.
  [[nodiscard]] virtual bool overlaps() const { return true; }

 private:
  virtual void start_local(Transfer& transfer) = 0;
};

/// Makes the calls inside start(). Fastest for data in memory, which stays in the CPU's cache.
std::unique_ptr<Engine> make_inline_engine();

/// Keeps up to `depth` requests in flight, each on its own thread. Until expect_slow_opens(), it
/// uses only as many threads as keep a local disk busy.
std::unique_ptr<Engine> make_thread_engine(unsigned depth, std::string name = "thread pool");

/// Keeps up to `depth` requests in flight on `rings` rings. Throws Error if io_uring cannot
/// complete a real read here.
std::unique_ptr<Engine> make_uring_engine(unsigned depth, unsigned rings);

}  // namespace shard
