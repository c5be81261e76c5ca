// Tests one node's verdict and advice, on made-up figures.
#include "jobs/bench/verdict/verdict.h"

#include <cmath>

#include "support/catch.h"

namespace shard::test {
namespace {

/// A node with 4 GPUs that need 1,000 samples/s in all, and a good run of 30 s.
struct VerdictCase {
  VerdictCase() {
    for (const char* name : {"read", "verify", "decode", "gpu_copy", "together"}) {
      result.stages.push_back({.name = name,
                               .measured = true,
                               .seconds = 2,
                               .supply = Rate{5000, 5e8},
                               .demand = Rate{1000, 1e8}});
    }
    sustain(1);
  }

  void supply(std::size_t stage, double rate) { result.stages[stage].supply = {rate, rate * 1e5}; }

  void sustain(double utilisation) {
    result.emulation = {
        .steps = static_cast<std::uint64_t>(std::ceil(10 * utilisation * result.seconds)),
        .utilisation = utilisation};
    result.samples = static_cast<std::uint64_t>(1000 * utilisation * result.seconds);
    result.bytes = result.samples * 100'000;
    result.repeats.assign(5, {.utilisation = utilisation});
  }

  Verdict verdict() {
    decide_verdict(result);
    return result.verdict;
  }

  ReplayResult result{.seconds = 30,
                      .balance = Balance{.gpus = 4,
                                         .batch = 25,
                                         .step_seconds = 0.1,
                                         .prefetch_batches = 8,
                                         .min_utilisation = 0.9,
                                         .required = {1000, 1e8}},
                      .tuning = {.threads = 8},
                      .cache = Cache::cold,
                      .decode = Decode::cpu,
                      .node = {.cpus = 8, .memory_bytes = 1000},
                      .shards = 8,
                      .stored_sample_bytes = 1e5};
};

enum StageNumber : std::uint8_t { read, verify, decode, copy, together };

TEST_CASE("a good run passes, with its bottleneck and the most GPUs", "[replay]") {
  VerdictCase run;
  run.supply(decode, 2000);
  run.supply(together, 1900);
  CHECK(run.verdict() == Verdict::pass);
  CHECK(run.result.balance->bottleneck == "decode");
  CHECK(run.result.balance->headroom == 1.9);
  CHECK(run.result.balance->max_gpus == 8);
}

TEST_CASE("any stage that falls short fails the run, whatever is in doubt", "[replay]") {
  VerdictCase run;
  const StageNumber stage = GENERATE(read, verify, decode, copy, together);
  run.supply(stage, 500);
  if (stage != copy) run.supply(together, 500);
  run.sustain(stage == copy ? 1 : 0.5);
  run.result.cache = Cache::warm;
  CHECK(run.verdict() == Verdict::fail);
  CHECK(run.result.stages[stage].falls_short);
  CHECK(run.result.balance->max_gpus == 2);
}

TEST_CASE("the threshold is the demand's own", "[replay]") {
  VerdictCase run;
  const double threshold = GENERATE(0.7, 0.9);
  run.result.balance->min_utilisation = threshold;
  run.supply(read, 800);
  run.supply(together, 800);
  run.sustain(0.8);
  CHECK(run.verdict() == (threshold < 0.8 ? Verdict::pass : Verdict::fail));
}

TEST_CASE("a long run outweighs a brief probe, unless a preset asks more bytes of it", "[replay]") {
  VerdictCase run;
  run.supply(read, 850);
  const bool smaller_than_preset = GENERATE(false, true);
  if (smaller_than_preset) run.result.stored_sample_bytes = 85'000;
  CHECK(run.verdict() == (smaller_than_preset ? Verdict::fail : Verdict::pass));
}

TEST_CASE("a main run that met an easy stretch does not outweigh a pass over all", "[replay]") {
  VerdictCase run;
  run.supply(together, 600);
  run.result.stages[together].seconds = GENERATE(2, 100);
  CHECK(run.verdict() ==
        (run.result.stages[together].seconds == 2 ? Verdict::pass : Verdict::fail));
}

TEST_CASE("the node is not blamed for a missing decoder, or for a run of hardly a sample",
          "[replay]") {
  VerdictCase run;
  run.supply(together, 5);
  if (GENERATE(false, true)) {
    run.result.findings.counts = {{Severity::note, "unchecked", 1}};
  } else {
    run.result.seconds = 1;
  }
  run.sustain(0.005);
  CHECK(run.verdict() == Verdict::inconclusive);
}

TEST_CASE("stalls fail a long run although each stage would do, and spoil a short one",
          "[replay]") {
  VerdictCase run;
  run.result.seconds = GENERATE(4.9, 5.0);
  run.sustain(0.8);
  CHECK(run.verdict() == (run.result.seconds < 5 ? Verdict::inconclusive : Verdict::fail));
}

TEST_CASE("a verdict takes twenty steps", "[replay]") {
  VerdictCase run;
  run.result.balance->step_seconds = 1.6;
  CHECK(run.verdict() == Verdict::inconclusive);
}

TEST_CASE("a run that completed no step never passes, however busy its GPUs were", "[replay]") {
  VerdictCase run;
  run.result.emulation->steps = 0;
  CHECK(run.verdict() == Verdict::inconclusive);
  REQUIRE(run.result.doubts.size() == 1);
  CHECK(run.result.doubts[0].starts_with("no step was completed"));
}

TEST_CASE("data that may be cached passes only from five times the memory", "[replay]") {
  VerdictCase run;
  run.result.cache = GENERATE(Cache::warm, Cache::unknown);
  run.result.dataset_bytes = GENERATE(4999U, 5000U);
  const bool proven = run.result.cache == Cache::unknown && run.result.dataset_bytes == 5000;
  CHECK(run.verdict() == (proven ? Verdict::pass : Verdict::inconclusive));
}

TEST_CASE("a spread is a doubt only where it reaches toward the threshold", "[replay]") {
  VerdictCase run;
  const double worst = GENERATE(950.0, 1200.0, 3000.0);
  run.result.emulation.reset();
  run.result.balance->min_utilisation = 1;
  run.result.repeats = {{.rate = {worst}}, {.rate = {1.3 * worst}}};
  run.result.spread = 0.26;
  CHECK(run.verdict() == (worst == 3000 ? Verdict::pass : Verdict::inconclusive));
}

TEST_CASE("a rate that triples is no doubt where it dwarfs the demand", "[replay]") {
  VerdictCase run;
  const double worst = GENERATE(2500.0, 50'000.0);
  run.result.emulation.reset();
  run.result.balance->min_utilisation = 1;
  run.result.repeats = {{.rate = {worst}}, {.rate = {3 * worst}}};
  run.result.spread = 1;
  CHECK(run.verdict() == (worst == 2500 ? Verdict::inconclusive : Verdict::pass));
}

TEST_CASE("an error in the data fails the fastest node", "[replay]") {
  VerdictCase run;
  run.result.findings.counts = {{Severity::error, "checksum_mismatch", 1}};
  CHECK(run.verdict() == Verdict::fail);
}

TEST_CASE("advice is worked out from the figures", "[replay]") {
  VerdictCase slow;
  slow.supply(decode, 400);
  slow.supply(together, 390);
  slow.sustain(0.39);
  slow.verdict();
  const std::vector<std::string> advice = advise(slow.result, Shrinkage{0.25, 4});
  REQUIRE(advice.size() == 2);
  CHECK(advice[0].starts_with(
      "Decoding needs 20 cores at 50 samples/s per core, which is 5 loader workers"));
  CHECK(advice[1].ends_with(
      "25% of its size and made decoding 4.0 times as fast (about 1,600 samples/s)."));

  VerdictCase bursty;
  bursty.sustain(0.8);
  bursty.result.emulation->slowest_rank = 0;
  bursty.result.emulation->stall_worst_seconds = 0.45;
  bursty.verdict();
  CHECK(advise(bursty.result, {}).back().ends_with("prefetch 13 batches per GPU instead of 8."));
  bursty.result.emulation->steps = 30;
  bursty.result.loader = LoaderSettings{.steps = 5};
  CHECK(advise(bursty.result, {}).back().starts_with("An epoch has only 5 steps"));
}

}  // namespace
}  // namespace shard::test
