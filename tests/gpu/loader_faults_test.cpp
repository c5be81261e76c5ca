// Tests the loader on a fake device whose nvJPEG and CUDA calls fail, and with damaged files.
#include <fmt/format.h>

#include <algorithm>

#include "fake_scope.h"
#include "loaded_samples.h"
#include "support/catch.h"

namespace shard::test {
namespace {

struct DeviceRun {
  LoadedSamples samples;
  loading::DecoderCounters counters;
  FakeReport report;
};

DeviceRun run_on_fake(const FakeSetup& setup, const LoaderDataset& dataset,
                      const loading::LoaderCoreOptions& options) {
  const FakeScope fake(setup);
  const auto loader = dataset.open(options);
  return {read_epoch(loader), loader->decoder()->counters(), fake_report()};
}

TEST_CASE("a missing driver or device, and too little memory, are errors that say so") {
  const LoaderDataset dataset(make_scenes(2));
  const auto error_text = [&](const FakeSetup& setup, std::optional<int> device = {}) {
    loading::LoaderCoreOptions options = on_device(host_options(2), {});
    options.decode->device->device = device;
    return std::string(error_of([&] { run_on_fake(setup, dataset, options); }).value().what());
  };
  const auto has = [](const std::string& text, std::string_view words) {
    return text.find(words) != text.npos;
  };
  CHECK(has(error_text({.driver_version = 0}), "no NVIDIA driver is loaded"));
  CHECK(has(error_text({.driver_version = 11080}), "driver is for CUDA 11.8"));
  CHECK(has(error_text({.devices = 0}), "CUDA_VISIBLE_DEVICES"));
  CHECK(has(error_text({.devices = 2}, 2), "there is no device cuda:2"));
  CHECK(has(error_text({.memory_bytes = 10'000}), "use smaller batches"));
}

#ifdef SHARD_HAS_NVJPEG
TEST_CASE("whatever status any call of nvJPEG gives, the CPU decodes the images instead") {
  const LoaderDataset dataset(make_scenes(3));
  const LoadedSamples expected = read_epoch(dataset.open(host_options(3)));
  for (const char* function :
       {"nvjpegCreateEx", "nvjpegJpegStateCreate", "nvjpegJpegStreamCreate",
        "nvjpegJpegStreamParse", "nvjpegJpegStreamGetFrameDimensions",
        "nvjpegDecodeBatchedSupported", "nvjpegDecodeBatchedInitialize", "nvjpegDecodeBatched"}) {
    for (int status = 1; status <= 11; ++status) {
      CAPTURE(function, status);
      const FakeSetup setup{.failing_function = function, .jpeg_status = status};
      const bool is_at_start = setup.failing_function.find("Create") != std::string::npos;
      const std::optional<double> share = status % 2 == 0 ? std::optional(1.0) : std::nullopt;
      const auto run = [&] {
        return run_on_fake(setup, dataset, on_device(host_options(3), share));
      };
      if (is_at_start && share) {
        REQUIRE_THROWS_AS(run(), Error);  // the CPU's pixels would not repeat another run's
        continue;
      }
      const auto [samples, counters, report] = run();
      REQUIRE(report.failed_call == function);
      REQUIRE((samples == expected));
      REQUIRE(counters.refused + counters.failed == (is_at_start ? 0 : 3));
      const std::string& why = is_at_start ? counters.jpeg.obstacle : counters.last_failure;
      if (counters.refused == 0) REQUIRE(why.find(fmt::format("status {},", status)) != why.npos);
    }
  }
}

TEST_CASE("a file that nvJPEG fails or skips changes no other sample") {
  const LoaderDataset dataset(make_scenes(20));
  const loading::LoaderCoreOptions options = on_device(host_options(10), 1);
  const LoadedSamples on_cpu = read_epoch(dataset.open(host_options(10)));
  FakeSetup setup{.jpeg_hardware = GENERATE(true, false)};
  LoadedSamples expected = run_on_fake(setup, dataset, options).samples;
  const auto place = std::ranges::find(expected, "7", &LoadedSample::key) - expected.begin();
  REQUIRE((expected.begin()[place] != on_cpu.begin()[place]));
  expected.begin()[place] = on_cpu.begin()[place];

  (GENERATE(true, false) ? setup.rejected_width : setup.unwritten_width) = 107;
  const DeviceRun run = run_on_fake(setup, dataset, options);
  CHECK((run.samples == expected));
  CHECK(run.counters.on_gpu == 19);
  CHECK(run.counters.failed == 1);
}

TEST_CASE("only JPEG units decode by default, and nvJPEG's kernels take an explicit share") {
  const LoaderDataset dataset(make_scenes(8));
  const auto run = [&](bool has_hardware, std::optional<double> share) {
    return run_on_fake({.jpeg_hardware = has_hardware}, dataset, on_device(host_options(8), share));
  };
  const DeviceRun units = run(true, {});
  CHECK(units.counters.on_gpu > 0);
  CHECK(units.counters.jpeg.description == "nvJPEG on the hardware decoder (7 cores)");
  CHECK(units.report.calls_by_name.at("nvjpegDecodeBatchedPreAllocate") == 2);
  CHECK(units.report.calls_by_name.at("launch_crops") == 1);
  CHECK(units.report.pageable_bytes == 8 * ((3 * 24 * 16) + 8));  // the test's own reads
  const DeviceRun no_units = run(false, {});
  CHECK(no_units.counters.on_gpu == 0);
  CHECK(no_units.counters.jpeg.description.find("ARCH_MISMATCH") != std::string::npos);
  CHECK(run(false, 1).counters.on_gpu == 8);
  CHECK_FALSE(run(true, 0).report.calls_by_name.contains("nvjpegCreateEx"));
}

TEST_CASE("an image over the scratch size goes to the CPU, and one over max_pixels is refused") {
  Tree files = make_scenes(3);
  files["large.jpg"] = make_scene_jpeg({300, 200});
  const LoaderDataset dataset(files);
  loading::LoaderCoreOptions options = on_device(host_options(4), 1);
  options.decode->device->scratch_bytes = 100'000;
  CHECK(run_on_fake({}, dataset, options).counters.on_cpu == 1);

  options = on_device(options, 1);
  options.decode->max_pixels = 59'999;
  CHECK_THROWS_AS(run_on_fake({}, dataset, options), Error);
}

TEST_CASE("each odd or damaged file has the CPU's pixels and the CPU's verdict") {
  Tree files;
  for (const auto& [path, file] : slurp_tree(SHARD_TEST_DATA "/images")) {
    std::string name = path;
    std::ranges::replace(name, '.', '_');
    if (name != "expected_tsv" && !file.empty()) files[name + ".jpg"] = file;
  }
  const LoaderDataset dataset(files);
  loading::LoaderCoreOptions options = host_options(16, {64, 48});
  const bool is_full_size = GENERATE(false, true);
  if (is_full_size) options.decode->crop = {.kind = CropMode::full_size};
  options.keeps_corrupt = true;
  const LoadedSamples expected = read_epoch(dataset.open(options));
  REQUIRE(expected.size() > 60);

  const DeviceRun run =
      run_on_fake({.jpeg_hardware = GENERATE(true, false)}, dataset, on_device(options, 1));
  const PixelDifference difference = compare_samples(run.samples, expected);
  CAPTURE(difference.worst_key);
  CHECK(difference.is_rest_equal);
  if (is_full_size) CHECK(difference.largest == 0);
  CHECK(difference.worst_mean < 8);
  CHECK(run.counters.on_gpu > 20);
  // nvJPEG gave no error for the file cut in the middle, nor for the one given an end marker.
  CHECK(run.report.decoded_images >= run.counters.on_gpu + 2);
}

TEST_CASE("a failure of any one call is an error or harmless, and the loader leaves nothing held") {
  Tree files = make_scenes(3);
  files["1.jpg"].resize(900);
  files["3.png"] = make_mask_png({20, 20});
  const LoaderDataset dataset(files);
  loading::LoaderCoreOptions options = on_device(host_options(2), 1);
  options.replaces_corrupt = true;
  options.threads = 1;
  options.prefetch = 0;
  const bool is_sticky = GENERATE(false, true);
  const auto load = [&] {
    const auto loader = dataset.open(options);
    LoadedSamples samples;
    loading::Epoch epoch(loader, {}, [] {});
    while (const auto batch = epoch.next()) {
      batch->on_device.samples[0].block->add_stream(1);
      std::ranges::move(read_batch(*loader, *batch), std::back_inserter(samples));
    }
    return samples;
  };
  reset_fake();
  const LoadedSamples expected = load();
  const std::size_t calls = fake_report().calls;
  REQUIRE(calls > 80);
  std::size_t errors = 0;
  for (std::size_t call = 1; call <= calls; ++call) {
    const FakeScope fake({.failing_call = call, .is_failure_sticky = is_sticky});
    LoadedSamples samples;
    const std::optional<Error> error = error_of([&] { samples = load(); });
    CAPTURE(call, fake_report().failed_call);
    if (error) {
      ++errors;
      REQUIRE(error->kind() != ErrorKind::data);
      continue;
    }
    const PixelDifference difference = compare_samples(samples, expected);
    REQUIRE(difference.is_rest_equal);
    REQUIRE(difference.worst_mean < 8);
  }
  CHECK(errors > calls / 2);
}

TEST_CASE("these tests would notice any wait of the loader that was left out") {
  const LoaderDataset dataset(make_scenes(4));
  const loading::LoaderCoreOptions options = on_device(host_options(4), 1);
  const DeviceRun intact = run_on_fake({}, dataset, options);
  // The format's upload, the marks before nvJPEG, nvJPEG itself, and the crop kernel.
  constexpr std::size_t waits = 4;
  REQUIRE(intact.report.calls_by_name.at("cudaEventSynchronize") == waits);
  // The first only keeps an error near its cause, since the kernel follows on the same stream.
  for (std::size_t wait = 2; wait <= waits; ++wait) {
    reset_fake({.ignored_call = "cudaEventSynchronize", .ignored_number = wait});
    CAPTURE(wait);
    const auto loader = dataset.open(options);
    const bool is_wrong = read_epoch(loader) != intact.samples;
    CHECK((is_wrong || !fake_report().complaints.empty()));
  }
  reset_fake();
}
#endif

}  // namespace
}  // namespace shard::test
