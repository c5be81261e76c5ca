// Tests the rate of a run at full speed, from which the start of its Loaders is left out.
#include "jobs/bench/run/run.h"
#include "support/catch.h"

namespace shard::test {
namespace {

/// 100 samples of 10 bytes in 2 s, of which the Loaders took the first to start.
RunResult run_that_fetched(std::uint64_t bytes) {
  return {.seconds = 2,
          .start_seconds = 1,
          .fetch_seconds = 2,
          .bytes = 1000,
          .fetched_bytes = bytes,
          .samples = 100};
}

TEST_CASE("the start of Loaders does not count against a node whose storage keeps up", "[replay]") {
  CHECK(run_that_fetched(8000).rate().samples_per_second == 50);
  CHECK(run_that_fetched(8000).steady_rate().samples_per_second == 100);
}

TEST_CASE("full shuffle buffers do not hide slow storage", "[replay]") {
  CHECK(run_that_fetched(1500).steady_rate().bytes_per_second == 750);
  CHECK(run_that_fetched(1000).steady_rate().samples_per_second == 50);
}

}  // namespace
}  // namespace shard::test
