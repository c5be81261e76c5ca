// Compares verified replay from memory with a bare loop of pinned copies, on the first GPU.
// Usage: gpu_speed link DATASET [BLOCK_KIB...]. Without sizes, it times the default settings.
// The dataset should be in memory, and have a shard for each core.
#include <fmt/format.h>
#include <shard/replay.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/stopwatch.h"
#include "gpu/runtime.h"
#include "gpu_speed.h"

namespace shard {
namespace {

constexpr double bare_seconds = 0.5;
constexpr double replay_seconds = 1.5;
constexpr std::size_t rounds = 3;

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
  for (; clock.seconds() < bare_seconds; copied += queued * bytes) {
    for (std::size_t i = 0; i < queued; ++i) {
      gpu::require(
          cudaMemcpyAsync(to.get(), from.data(), bytes, cudaMemcpyHostToDevice, stream.get()),
          "copy");
    }
    gpu::require(cudaStreamSynchronize(stream.get()), "copy");
  }
  return copied / clock.seconds();
}

/// In bytes per second.
double replay_rate(const ReplayOptions& options) {
  // The default limit is too small for the largest blocks.
  const ReplayResult result =
      replay(options, options.block_bytes ? Runtime{.memory_bytes = 16ULL << 30} : Runtime());
  if (result.findings.count(Severity::error) > 0 || !result.verified)
    throw std::runtime_error("the replay did not verify its data");
  const double rate = static_cast<double>(result.bytes) / result.seconds;
  fmt::print("{:.1f} GB/s with {} blocks of {} KiB on each of {} threads\n", rate / 1e9,
             result.tuning.depth, result.tuning.block_bytes >> 10, result.tuning.threads);
  for (const Stage& stage : result.stages) {
    if (!stage.supply) continue;
    fmt::print("  {}: {:.1f} GB/s, {:.2f} s of a thread ({})\n", stage.name,
               stage.supply->bytes_per_second / 1e9, stage.seconds, stage.detail);
  }
  return rate;
}

void show_median(std::string_view name, std::array<double, rounds> rates) {
  std::ranges::sort(rates);
  fmt::print("figure: {} = {:.2f}\n", name, rates[rounds / 2] / 1e9);
}

void time_defaults(const gpu::Gpu& device, ReplayOptions options) {
  std::array<double, rounds> bare{};
  std::array<double, rounds> replayed{};
  for (std::size_t round = 0; round < rounds; ++round) {
    bare.at(round) = bare_rate(device);
    fmt::print("{:.1f} GB/s in the bare loop\n", bare.at(round) / 1e9);
    replayed.at(round) = replay_rate(options);
  }
  show_median("bare copy GB/s", bare);
  show_median("replay GB/s", replayed);
  options.stages = true;  // to show which of them is the limit
  replay_rate(options);
}

int time_replays(const char* dataset, std::span<char*> block_kib) {
  const gpu::GpuList survey = gpu::find_gpus();
  if (survey.gpus.empty()) {
    fmt::print("SKIPPED: the benchmark needs a GPU, but {}\n", survey.why_none);
    return 77;
  }
  ReplayOptions options{.inputs = {dataset},
                        .device = Device::cuda,
                        .decode = Decode::none,
                        .warm = true,
                        .duration_seconds = replay_seconds};
  if (block_kib.empty()) time_defaults(survey.gpus.front(), options);
  for (const char* kib : block_kib) {
    options.block_bytes = std::stoull(kib) << 10;
    fmt::print("figure: replay GB/s, block_kib={} = {:.2f}\n", kib, replay_rate(options) / 1e9);
  }
  return 0;
}

/// A replay would use every GPU that it can see.
void hide_other_gpus() {
  const char* const variable = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string visible = variable != nullptr ? variable : "0";
  setenv("CUDA_VISIBLE_DEVICES", visible.substr(0, visible.find(',')).c_str(), 1);
}

}  // namespace

int benchmark_link(std::span<char*> arguments) {
  if (arguments.empty())
    throw std::invalid_argument("usage: gpu_speed link DATASET [BLOCK_KIB...]");
  hide_other_gpus();
  return time_replays(arguments[0], arguments.subspan(1));
}

}  // namespace shard
