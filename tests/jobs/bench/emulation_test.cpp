// Tests the emulated GPUs, on a fake clock: utilisation, stalls and the timeline.
#include <algorithm>
#include <cmath>
#include <random>

#include "jobs/bench/emulation/pacer.h"
#include "jobs/bench/emulation/timeline.h"
#include "support/catch.h"

namespace shard::test {
namespace {

bool is_near(double value, double expected, double tolerance = 1e-3) {
  return std::abs(value - expected) <= tolerance * std::abs(expected);
}

/// Time passes only when it is told to.
struct FakeClock final : RunClock {
  [[nodiscard]] double now() const override { return time; }
  void sleep_until(double until, const std::stop_token& /*stop*/) override {
    time = until + lateness;
  }

  double time = 0;
  double lateness = 0;
};

/// Each rank's source makes a sample in its own time, and waits while its queue is full.
Emulation simulate(const Balance& balance, const std::vector<double>& sample_seconds,
                   double seconds) {
  GpuEmulator emulator(balance);
  std::vector<double> made = sample_seconds;
  for (double now = 0;;) {
    std::vector<double> due;
    due.reserve(made.size());
    for (std::size_t rank = 0; rank < made.size(); ++rank) {
      due.push_back(std::max({now, made[rank], emulator.room_at(rank).value_or(HUGE_VAL)}));
    }
    const auto rank = static_cast<std::size_t>(std::ranges::min_element(due) - due.begin());
    REQUIRE(std::isfinite(due[rank]));
    now = due[rank];
    if (now > seconds) return emulator.report(seconds);
    emulator.deliver(rank, 1, now);
    made[rank] = now + sample_seconds[rank];
  }
}

TEST_CASE("utilisation is the source's rate over the demand, up to all of the time", "[replay]") {
  const Balance balance{.gpus = 1, .batch = 32, .step_seconds = 0.05, .prefetch_batches = 2};
  const double cover = GENERATE(0.1, 0.5, 0.89, 0.91, 1.0, 3.0);
  FakeClock clock;
  Pacer pacer(balance, clock);
  while (clock.time < 600) {
    clock.time += 8 / (cover * 640);
    pacer.deliver(0, 8, {});
  }
  const Emulation emulation = pacer.report();
  CHECK(is_near(emulation.utilisation, std::min(cover, 1.0)));
  CHECK(is_near(static_cast<double>(emulation.steps), std::min(cover, 1.0) * 12'000, 0.002));
  const double stall = std::max((0.05 / cover) - 0.05, 0.0);
  CHECK(is_near(emulation.stall_p50_seconds, stall, 0.01));
  CHECK(is_near(emulation.stall_worst_seconds, stall));
}

TEST_CASE("a source that wakes late causes no stall while the queue lasts", "[replay]") {
  for (const std::uint64_t prefetch : {1U, 4U}) {
    FakeClock clock;
    clock.lateness = 0.015;
    Pacer pacer({.gpus = 1, .batch = 1, .step_seconds = 0.01, .prefetch_batches = prefetch}, clock);
    pacer.deliver(0, 10'000, {});
    CHECK(is_near(pacer.report().utilisation, prefetch == 1 ? 0.8 : 1));  // two steps in 25 ms
  }
}

TEST_CASE("the slowest rank sets the pace of all, and is named", "[replay]") {
  std::mt19937 rng(GENERATE(1U, 2U, 3U, 4U, 5U, 6U));
  const Balance balance{.gpus = 1 + (rng() % 6),
                        .batch = 1 + (rng() % 5),
                        .step_seconds = 0.1,
                        .prefetch_batches = 1 + (rng() % 4)};
  const double just_enough = balance.step_seconds / static_cast<double>(balance.batch);
  std::vector sample_seconds(balance.gpus, just_enough / 2);
  CHECK(simulate(balance, sample_seconds, 20).utilisation == 1);
  CHECK_FALSE(simulate(balance, sample_seconds, 20).slowest_rank.has_value());

  const std::size_t slow = rng() % balance.gpus;
  sample_seconds[slow] = just_enough / 0.8;
  const Emulation emulation = simulate(balance, sample_seconds, 50);
  CHECK(is_near(emulation.utilisation, 0.8, 0.01));
  CHECK(emulation.slowest_rank == slow);
  CHECK(is_near(emulation.stall_seconds_by_rank[slow], 10, 0.02));
}

TEST_CASE("the wait for the first step is free, and a stall at the end is not", "[replay]") {
  GpuEmulator emulator({.gpus = 1, .batch = 1, .step_seconds = 1, .prefetch_batches = 8});
  CHECK(emulator.report(5).utilisation == 0);
  for (int step = 0; step < 100; ++step) emulator.deliver(0, 1, 7 + step + (step > 50 ? 3 : 0));
  CHECK(is_near(emulator.report(110).utilisation, 100 / 103.0));
  CHECK(emulator.report(110).stall_p50_seconds == 0);
  CHECK(emulator.report(110).stall_p99_seconds == 3);
  CHECK(emulator.report(207).utilisation == 0.5);
  CHECK(emulator.report(207).stall_worst_seconds == 97);
}

TEST_CASE("a timeline of any length gives the rate of each part", "[replay]") {
  Timeline timeline;
  while (timeline.last().seconds < 36'000) {
    const double seconds = std::min(timeline.next_seconds(), 36'000.0);
    timeline.add({seconds, (10 * seconds) + (20 * std::max(seconds - 18'000, 0.0))});
  }
  const std::vector<Interval> halves = timeline.cut(2);
  REQUIRE(halves.size() == 2);
  CHECK(is_near(halves[0].rate.samples_per_second, 10, 0.01));
  CHECK(is_near(halves[1].rate.samples_per_second, 30, 0.01));
}

}  // namespace
}  // namespace shard::test
