// Times the loader's crops to 224 on a GPU, with settings that no public interface has.
// Usage: gpu_speed loader [SETTING=NUMBER...] DATASET...
// Without a dataset, it names the GPUs and nvJPEG's back end. It exits with 77 if there is no GPU.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/stopwatch.h"
#include "gpu_speed.h"
#include "loader/epoch.h"

namespace shard::loading {
namespace {

struct LoaderTrial {
  /// The same work as in speed.py.
  LoaderCoreOptions options{
      .sampler = {.batch_size = 256, .window_samples = 0},
      .decode = DecodeOptions{.crop = {.kind = CropPolicy::CropMode::random,
                                       .size = {224, 224},
                                       .flips = true,
                                       .scale = {0.08, 1},
                                       .ratio = {3.0 / 4, 4.0 / 3}},
                              .format = {.type = image::ValueType::float16,
                                         .channels_first = true,
                                         .mean = {0.485F, 0.456F, 0.406F},
                                         .deviation = {0.229F, 0.224F, 0.225F}}},
      .parses_labels = true};
  DeviceOptions device;
  double seconds = 1.5;
  std::string name = "C++ loader images/s";
  std::vector<std::shared_ptr<const Catalog>> catalogs;

  void set(std::string_view setting, double value) {
    const auto is = [&]<class T>(std::string_view known, T& field) {
      if (setting == known) field = static_cast<T>(value);
      return setting == known;
    };
    if (is("seconds", seconds)) return;
    name += fmt::format(", {}={}", setting, value);
    if (setting == "gpu_share") {
      device.gpu_share = value;
    } else if (setting == "scratch_mib") {
      device.scratch_bytes = static_cast<std::size_t>(value) << 20;
    } else if (!is("batch_images", device.jpeg.batch_images) &&
               !is("preallocated_side", device.jpeg.preallocated_side) &&
               !is("is_strict", device.jpeg.is_strict) &&
               !is("allows_hardware", device.jpeg.allows_hardware) &&
               !is("jpeg_decoders", device.jpeg_decoders) && !is("threads", options.threads) &&
               !is("prefetch", options.prefetch)) {
      throw std::invalid_argument(fmt::format("there is no setting '{}'", setting));
    }
  }
};

void describe(const gpu::GpuList& found) {
  for (const gpu::Gpu& gpu : found.gpus) {
    fmt::print("GPU {}: {}, {} MiB, NUMA node {}\n", gpu.number, gpu.name, gpu.memory_bytes >> 20,
               gpu.numa_node ? std::to_string(*gpu.numa_node) : "unknown");
  }
  fmt::print("figure: GPU = {} ({})\n", found.gpus.front().name, found.versions);
  const gpu::JpegBackEnd back_end = gpu::make_jpeg_decoder(found.gpus.front())->back_end();
  fmt::print("figure: nvJPEG back end = {}\n",
             back_end.hardware_cores > 0
                 ? fmt::format("hardware, {} cores", back_end.hardware_cores)
                 : "GPU_HYBRID, and no hardware: " + back_end.why_no_hardware);
}

void time_loader(LoaderTrial trial) {
  trial.options.decode.value().device = trial.device;
  const auto core = std::make_shared<LoaderCore>(DatasetList(trial.catalogs), trial.options);
  std::optional<Epoch> epoch;
  std::uint64_t epochs = 0;
  const auto take_batch = [&] {
    while (true) {
      if (epoch) {
        if (const std::optional<LoadedBatch> batch = epoch->next()) return batch->samples.size();
      }
      epoch.emplace(core, EpochStart{.number = epochs++}, [] {});
    }
  };
  Stopwatch clock;
  take_batch();
  fmt::print("the first batch took {:.2f} s\n", clock.lap());
  while (clock.seconds() < trial.seconds / 3) take_batch();

  const std::clock_t cpu_before = std::clock();
  const double read_before = core->counters.read_seconds;
  double images = 0;
  double seconds = 0;
  double slowest = 0;
  for (clock.lap(); seconds < trial.seconds;) {
    images += static_cast<double>(take_batch());
    const double waited = clock.lap();
    seconds += waited;
    slowest = std::max(slowest, waited);
  }
  fmt::print("{:.1f} busy cores, {:.2f} s waiting for reads, slowest batch {:.1f} ms\n",
             static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC / seconds,
             core->counters.read_seconds - read_before, 1e3 * slowest);
  const DecoderCounters counts = core->decoder()->counters();
  fmt::print("{}: {} images on the GPU, {} on the CPU, {} refused, {} failed. {}\n",
             counts.jpeg.description, counts.on_gpu, counts.on_cpu, counts.refused, counts.failed,
             counts.last_failure);
  fmt::print("figure: {} = {:.0f}\n", trial.name, images / seconds);
}

}  // namespace

int benchmark_loader(std::span<char*> arguments) {
  LoaderTrial trial;
  for (const std::string_view argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string_view::npos || argument.find('/') < equals) {
      trial.catalogs.push_back(std::make_shared<const Catalog>(argument));
    } else {
      trial.set(argument.substr(0, equals), std::stod(std::string(argument.substr(equals + 1))));
    }
  }
  const gpu::GpuList found = gpu::find_gpus();
  if (found.gpus.empty()) {
    fmt::print("SKIPPED: no GPU: {}\n", found.why_none);
    return 77;
  }
  if (trial.catalogs.empty()) {
    describe(found);
  } else {
    time_loader(std::move(trial));
  }
  return 0;
}

}  // namespace shard::loading
