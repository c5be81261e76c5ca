// The seam through which all bulk reads and writes pass.
#pragma once

#include <atomic>
#include <condition_variable>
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

  /// Not to be touched between Engine::start() and the end of wait().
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

/// Carries out requests in any order. Thread-safe. Must outlive its transfers.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Failures are reported in each request.
  virtual void start(Transfer& transfer) = 0;
  /// Says that an open may wait for a server, even for a name that is cached.
  virtual void expect_slow_opens() {}
  /// Such as `io_uring`, with the reason if it is not the first choice.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether requests proceed while the caller does other work, so that reading ahead pays.
  [[nodiscard]] virtual bool overlaps() const { return true; }
};

/// Makes the calls inside start(). Fastest for data in memory, which stays in the CPU's cache.
std::unique_ptr<Engine> make_inline_engine();

/// Keeps up to `depth` requests in flight, each on a thread of its own; but until opens are slow,
/// no more than keep a local disk busy.
std::unique_ptr<Engine> make_thread_engine(unsigned depth, std::string name = "thread pool");

/// Keeps up to `depth` requests in flight on `rings` rings. Throws Error if io_uring cannot
/// complete a real read here.
std::unique_ptr<Engine> make_uring_engine(unsigned depth, unsigned rings);

}  // namespace shard
