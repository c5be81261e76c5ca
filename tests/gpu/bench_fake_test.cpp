// Tests shardbench with what only a fake can cause: several devices, flipped bits, failing calls.
#include <algorithm>

#include "base/memory/buffer.h"
#include "bench_fakes.h"
#include "gpu/gpu.h"

namespace shard::test {
namespace {

/// Each way that data can take to a GPU.
std::vector<ReplayOptions> routes(const PackedDataset& packed) {
  std::vector all{packed.options(), packed.options(Decode::cpu)};
#ifdef SHARD_HAS_NVJPEG
  all.push_back(packed.options(Decode::gpu));
#endif
#ifdef SHARD_HAS_CUFILE
  all.emplace_back(packed.options()).gds = true;
#endif
  return all;
}

TEST_CASE("every stored byte is checksummed on a GPU, once") {
  const PackedDataset packed(make_tree(300, 3000), 6);
  const ReplayResult result = replay_on({.devices = 3}, packed.options());
  std::uint64_t bytes = 0;
  for (const auto& [device, share] : fake_report().checksummed_bytes) bytes += share;
  CHECK(bytes == result.dataset_bytes);
  CHECK(result.samples == 300);
  CHECK(result.node.gpus.size() == 3);
}

TEST_CASE("each rank feeds a GPU of its own, by every data path") {
  const PackedDataset packed(make_jpegs(12), 3);
  for (const ReplayOptions& options : routes(packed)) {
    ReplayOptions paced = with_demand(options, 3);
    ReplayResult result = replay_on({.devices = 4}, paced);
    if (result.emulation->steps == 0) {  // on a busy machine, the first step can take seconds
      paced.duration_seconds = 10;
      result = replay_on({.devices = 4}, paced);
    }
    CHECK(result.findings.counts.empty());
    CHECK(result.emulation->steps > 0);
    CHECK(fake_report().checksummed_bytes.size() == 3);
  }
}

TEST_CASE("only a run that Python can repeat has a call") {
  const PackedDataset packed(make_jpegs(6), 2);
  for (const ReplayOptions& options : routes(packed)) {
    const ReplayResult result = replay_on({.devices = 2}, with_demand(options, 2));
    CHECK(result.loader.has_value() != options.gds);
    CHECK(result.loader_call.empty() == options.gds);
    CHECK(mentions(result.loader_notes, "cuFile") == options.gds);
    CHECK(mentions({result.loader_call}, "device=") == (options.decode == Decode::gpu));
  }
}

TEST_CASE("every crop is checksummed on a GPU, once") {
  const PackedDataset packed(make_jpegs(9), 2);
  ReplayOptions options = packed.options(Decode::cpu);
  options.crop = 32;
  CHECK(replay_on({.devices = 2}, options).samples == 9);
  CHECK(fake_report().checksummed_bytes ==
        std::map<int, std::uint64_t>{{0, 5 * 3 * 32 * 32}, {1, 4 * 3 * 32 * 32}});
}

TEST_CASE("GPUs that are not there are in doubt, and no load on those that are") {
  const PackedDataset packed(make_jpegs(8), 4);
  const ReplayResult result =
      replay_on({.devices = 1}, with_demand(packed.options(Decode::cpu), 4));
  CHECK(result.verdict != Verdict::pass);
  CHECK(mentions(result.doubts, "only 1 of the 4 GPUs"));
  CHECK(stage_of(result, "gpu_copy").demand->samples_per_second == 20);
}

TEST_CASE("a stated sample size is what crosses the link") {
  const PackedDataset packed(make_jpegs(5));
  for (const std::uint64_t bytes : {1000U, 1'500'000U}) {
    ReplayOptions options = with_demand(packed.options(Decode::cpu), 1);
    options.demand.sample_bytes = bytes;
    options.block_bytes = 16 << 10;
    const ReplayResult result = replay_on({}, options);
    const Rate link = stage_of(result, "gpu_copy").supply.value();
    CHECK(link.samples_per_second == link.bytes_per_second / static_cast<double>(bytes));
    CHECK(result.findings.counts.empty());
  }
}

TEST_CASE("a bit that flips on the way fails the replay, and its sample is not effective") {
  const PackedDataset packed({{"a.jpg", make_jpeg(256, 256)}, {"a.bin", noise(20'000, 1)}});
  for (const ReplayOptions& options : routes(packed)) {
    const ReplayResult result = replay_on({.spoil_from_bytes = 10'000}, options);
    CHECK(result.verdict == Verdict::fail);
    CHECK(codes_of(result) == Codes{"device_mismatch"});
    CHECK(result.samples == 0);
    CHECK(result.raw_samples == 1);
    CHECK(result.corrupt_samples == 1);
  }
}

TEST_CASE("a failure of any one call is an error or harmless, and leaves nothing running or held") {
  // These calls have a fallback, or come after all the work is done.
  const std::set<std::string> dispensable{"cudaDeviceGetAttribute",
                                          "cudaStreamSynchronize",
                                          "cudaSetDevice",
                                          "cudaThreadExchangeStreamCaptureMode",
                                          "cuFileBufRegister",
                                          "cuFileGetStatsL3",
                                          "cudaMalloc",
                                          "cudaMallocHost"};  // for nvJPEG's own buffers
  const PackedDataset packed({{"a.jpg", make_jpeg(16, 16)}, {"a.txt", "caption"}});
  for (const ReplayOptions& options : routes(packed)) {
    replay_on({}, options, 1);  // some calls are made only once in a process
    replay_on({}, options, 1);
    const std::size_t calls = fake_report().calls;
    REQUIRE(calls > 25);
    for (std::size_t call = 1; call <= calls; ++call) {
      reset_fake({.failing_call = call});
      std::uint64_t samples = 0;
      const bool failed =
          error_of([&] { samples = replay(options, {.threads = 1}).samples; }).has_value();
      const FakeReport report = fake_report();
      CAPTURE(call, report.failed_call);
      const bool is_dispensable =
          dispensable.contains(report.failed_call) || report.failed_call.starts_with("nvjpeg");
      REQUIRE((failed || (samples == 1 && is_dispensable)));
      REQUIRE(report.complaints.empty());
      REQUIRE(report.live_resources == 0);
    }
  }
}

TEST_CASE("these tests would notice any wait that was left out") {
  const PackedDataset packed({{"a.bin", noise(500'000, 1)}});
  reset_fake({.ignored_call = "cudaEventSynchronize"});
  CHECK(replay(packed.options()).verdict == Verdict::fail);
  CHECK(fake_report().complaints.contains("overwritten before its copy"));

  reset_fake({.ignored_call = "cudaStreamSynchronize"});
  const Buffer ring(page_bytes);
  gpu::make_link({}, 1, page_bytes, ring.span())->send(0, ring.span(), {});
  CHECK(fake_report().complaints.contains("released before its work"));

  reset_fake();
  gpu::make_link({}, 1, page_bytes, {})->send(0, ring.span(), {});
  CHECK(fake_report().pageable_bytes == page_bytes);
  reset_fake();
}

TEST_CASE("without a driver or a device, nothing falls back in silence") {
  const PackedDataset packed(make_jpegs(2));
  const bool has_driver = GENERATE(false, true);
  const FakeSetup setup{.driver_version = has_driver ? 13000 : 0, .devices = 0};
  reset_fake(setup);
  for (ReplayOptions options : routes(packed)) {
    CHECK_THROWS_AS(replay(options), Error);
    options.device = Device::automatic;
    if (options.gds || options.decode == Decode::gpu) {
      CHECK_THROWS_AS(replay(options), Error);
      continue;
    }
    const Stage copy = stage_of(replay_on(setup, options), "gpu_copy");
    CHECK_FALSE(copy.measured);
    CHECK(copy.detail == (has_driver ? "CUDA reports: no device" : "no NVIDIA driver is loaded"));
  }
  CHECK(fake_report().complaints.empty());
  reset_fake();
}

}  // namespace
}  // namespace shard::test
