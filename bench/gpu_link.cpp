// Compares verified replay from memory with a bare loop of pinned copies, on the first GPU.
// Usage: gpu_link [FOLDER IN MEMORY]
#include <fmt/format.h>
#include <shard/pack.h>
#include <shard/replay.h>

#include <algorithm>
#include <array>

#include "base/stopwatch.h"
#include "base/threads/cpus.h"
#include "gpu/runtime.h"
#include "support/files.h"

namespace shard::test {
namespace {

constexpr double target = 0.9;
constexpr double seconds_each = 2;
constexpr std::size_t rounds = 3;
constexpr std::size_t sample_bytes = 110'000;
constexpr std::size_t samples_in_a_shard = 300;

/// Copies this large reach the link's full rate.
double bare_rate(const gpu::Gpu& device) {
  constexpr std::size_t bytes = 64 << 20;
  constexpr std::size_t queued = 8;
  gpu::select(device);
  const gpu::PinnedArray<std::byte> from(device, bytes);
  const gpu::DeviceMemory to = gpu::allocate(bytes);
  const gpu::CudaStream stream = gpu::make_stream();
  const Stopwatch clock;
  double copied = 0;
  for (; clock.seconds() < seconds_each; copied += queued * bytes) {
    for (std::size_t i = 0; i < queued; ++i) {
      gpu::require(
          cudaMemcpyAsync(to.get(), from.data(), bytes, cudaMemcpyHostToDevice, stream.get()),
          "copy");
    }
    gpu::require(cudaStreamSynchronize(stream.get()), "copy");
  }
  return copied / clock.seconds();
}

/// A shard for each core, since one thread reads each.
void make_dataset(const TempFolder& folder) {
  const std::uint64_t shards = std::min(usable_cpus(), 64U);
  save(folder / "in/0.bin", noise(sample_bytes, 1));
  for (std::size_t i = 1; i < shards * samples_in_a_shard; ++i) {
    std::filesystem::create_hard_link(folder / "in/0.bin", folder / fmt::format("in/{}.bin", i));
  }
  pack({.sources = {folder / "in"}, .output = folder / "ds", .shards = shards});
}

void show(std::string_view name, std::array<double, rounds> ratios) {
  std::ranges::sort(ratios);
  const double median = ratios[rounds / 2];
  fmt::print("{}: {:.2f}x the bare loop ({:.2f} to {:.2f}); the target of {}x is {}\n", name,
             median, ratios.front(), ratios.back(), target, median >= target ? "met" : "missed");
}

int run() {
  const gpu::GpuList survey = gpu::find_gpus();
  if (survey.gpus.empty()) {
    fmt::print("SKIPPED: the benchmark needs a GPU, but {}\n", survey.why_none);
    return 77;
  }
  const TempFolder folder;
  make_dataset(folder);
  // A demand for one GPU keeps the replay to the first.
  ReplayOptions options{.inputs = {folder / "ds"},
                        .demand = {.batch = 1, .step_seconds = 0.01},
                        .device = Device::cuda,
                        .decode = Decode::none,
                        .duration_seconds = 5 * seconds_each,
                        .sweep = true};
  std::array<double, rounds> alone{};
  std::array<double, rounds> together{};
  for (std::size_t round = 0; round < rounds; ++round) {
    const double bare = bare_rate(survey.gpus.front());
    const ReplayResult result = replay(options);
    if (result.findings.count(Severity::error) > 0)
      throw std::runtime_error("the replay found faults");
    const auto rate_of = [&](std::string_view name) {
      return std::ranges::find(result.stages, name, &Stage::name)->supply->bytes_per_second;
    };
    alone.at(round) = rate_of("gpu_copy") / bare;
    together.at(round) = rate_of("together") / bare;
    fmt::print(
        "{}: bare {:.1f} GB/s, copy and checksum {:.1f}, replay {:.1f} ({} KiB x {}, {} threads)\n",
        survey.gpus.front().name, bare / 1e9, rate_of("gpu_copy") / 1e9, rate_of("together") / 1e9,
        result.tuning.block_bytes >> 10, result.tuning.depth, result.tuning.threads);
    options.sweep = false;
    options.block_bytes = result.tuning.block_bytes;
    options.depth = result.tuning.depth;
  }
  show("Copy and checksum kernel alone", alone);
  show("Verified replay from memory", together);
  return 0;
}

}  // namespace
}  // namespace shard::test

int main(int argc, char** argv) try {
  setenv("TMPDIR", argc > 1 ? argv[1] : "/dev/shm", 1);
  return shard::test::run();
} catch (const std::exception& error) {
  fmt::print(stderr, "gpu_link: {}\n", error.what());
  return 2;
}
