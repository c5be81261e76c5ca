// ThreadPool: the order of tasks, their results and failures, and closing.
#include "base/threads/thread_pool.h"

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/catch.h"

namespace shard::test {
namespace {

TEST_CASE("a thread pool runs the tasks that its tasks add, and passes on a failure", "[base]") {
  std::atomic<int> leaves = 0;
  ThreadPool pool({.max_threads = 5, .newest_first = true});
  std::function<void(int)> branch = [&](int depth) {
    if (depth == 0) {
      ++leaves;
      return;
    }
    pool.add([&, depth] { branch(depth - 1); });
    pool.add_or_run([&, depth] { branch(depth - 1); });
  };
  branch(10);
  pool.wait();
  CHECK(leaves.load() == 1024);
  pool.add([] { throw std::logic_error("failed"); });
  CHECK_THROWS_AS(pool.wait(), std::logic_error);
}

TEST_CASE("a thread pool starts the oldest task first, or the newest if asked", "[base]") {
  const bool newest_first = GENERATE(false, true);
  std::string order;
  ThreadPool pool({.max_threads = 1, .newest_first = newest_first});
  // The only thread is busy adding, so all three are queued before any starts.
  pool.add([&] {
    for (const char name : {'a', 'b', 'c'}) pool.add([&, name] { order += name; });
  });
  pool.wait();
  CHECK(order == (newest_first ? "cba" : "abc"));
}

TEST_CASE("a future gets its task's result or exception, and the pool goes on", "[base]") {
  ThreadPool pool({.max_threads = GENERATE(0U, 2U)});
  CHECK_THROWS_AS(pool.submit([] { throw std::logic_error("failed"); }).get(), std::logic_error);
  const auto captured = std::make_shared<int>(7);
  CHECK(pool.submit([copy = captured] { return *copy; }).get() == 7);
  CHECK(captured.use_count() == 1);
  CHECK_NOTHROW(pool.wait());
}

TEST_CASE("a pool of no threads runs tasks on the caller's", "[base]") {
  ThreadPool pool({.max_threads = 0});
  CHECK(pool.submit([] { return std::this_thread::get_id(); }).get() == std::this_thread::get_id());
  bool has_run = false;
  CHECK_FALSE(pool.add_if_idle([&] { has_run = true; }));
  pool.add_or_run([&] { has_run = true; });
  CHECK(has_run);
  int steps = 0;
  pool.add([&] { pool.add([&] { ++steps; }); });
  CHECK(steps == 0);
  pool.wait();
  CHECK(steps == 1);
}

TEST_CASE("closing a pool drops queued tasks, and may abandon a stuck thread", "[base]") {
  const auto started = std::make_shared<std::promise<void>>();
  std::promise<void> release;
  std::future<void> stuck;
  std::future<void> queued;
  {
    ThreadPool pool({.max_threads = 1, .abandon_stuck_threads = true});
    std::future<void> has_started = started->get_future();
    stuck = pool.submit([started, released = release.get_future()] {
      started->set_value();
      released.wait();
    });
    has_started.wait();
    queued = pool.submit([] {});
  }
  CHECK_THROWS_AS(queued.get(), std::future_error);
  CHECK(stuck.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  release.set_value();
  stuck.get();
}

}  // namespace
}  // namespace shard::test
