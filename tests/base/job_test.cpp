// Job: its threads, and how failures of its workers are reported.
#include "base/threads/job.h"

#include <atomic>
#include <chrono>
#include <latch>
#include <thread>

#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

TEST_CASE("all of a job's threads take work, even after they have slept", "[base]") {
  const Runtime runtime{.threads = 9};
  Job job(runtime);
  std::atomic<int> calls = 0;
  for (int round = 0; round < 3; ++round) {
    std::latch all(9);
    job.run_workers(9, [&] {
      all.arrive_and_wait();
      ++calls;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  CHECK(calls.load() == 27);
}

TEST_CASE("a failing worker stops the others, and its error is the one reported", "[base]") {
  const Runtime runtime{.threads = 4};
  Job job(runtime);
  std::atomic<int> started = 0;
  const auto worker = [&] {
    if (started++ == 0) throw Error(ErrorKind::data, {}, "the cause");
    while (true) job.checkpoint();
  };
  CHECK(std::string(error_of([&] { job.run_workers(4, worker); }).value().what()) == "the cause");
}

TEST_CASE("a job reports a second failure after the first was caught", "[base]") {
  const Runtime runtime{.threads = 2};
  Job job(runtime);
  for (const std::string cause : {"first", "second"}) {
    const auto worker = [&] { throw Error(ErrorKind::data, {}, cause); };
    CHECK(error_of([&] { job.run_workers(2, worker); }).value().what() == cause);
  }
  std::atomic<int> calls = 0;
  job.run_each(2, 10, [&](std::size_t) { ++calls; });
  CHECK(calls.load() == 10);
}

}  // namespace
}  // namespace shard::test
