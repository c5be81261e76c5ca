// Compares the batches that the loader makes on a device with those of the CPU. It runs against the
// fakes, and on a real GPU if there is one.
#include <fmt/format.h>

#include <set>

#include "gpu/runtime.h"
#include "loaded_samples.h"
#include "loader/buckets.h"
#include "media/image/crop.h"
#include "packed_dataset.h"
#include "support/catch.h"

namespace shard::test {
namespace {

using image::ResizeFilter;
using image::ValueType;

/// In levels of 255, for the mean over all images, and over each. The CPU scales in the DCT and
/// converts colours last, so single values differ by much more at sharp edges.
constexpr double mean_tolerance = 3;
constexpr double image_tolerance = 8;

#ifdef SHARD_HAS_NVJPEG
constexpr std::array<std::optional<double>, 4> shares{0, 0.5, 1, std::nullopt};
constexpr double full_share = 1;
#else
constexpr std::array<std::optional<double>, 2> shares{0, std::nullopt};
constexpr double full_share = 0;
#endif

/// nvJPEG's hardware takes all but the last three.
Tree every_kind_of_image() {
  return {{"420.jpg", test_image("ok_baseline_420.jpg")},
          {"422.jpg", test_image("ok_baseline_422.jpg")},
          {"444.jpg", test_image("ok_baseline_444.jpg")},
          {"restarts.jpg", test_image("ok_restart.jpg")},
          {"odd_size.jpg", make_scene_jpeg({331, 201})},
          {"odd_size_444.jpg", make_scene_jpeg({97, 131}, 1)},
          {"grey.jpg", make_scene_jpeg({121, 80}, 0)},
          {"exif_rotated.jpg", make_scene_jpeg({96, 128}, 2, {6})},
          {"progressive.jpg", test_image("ok_progressive.jpg")},
          {"cmyk.jpg", test_image("odd_cmyk.jpg")},
          {"png.png", test_image("odd_really_png.jpg")}};
}

/// Returns the device's counters.
loading::DecoderCounters check_against_cpu(const std::string& what, const LoaderDataset& dataset,
                                           const loading::LoaderCoreOptions& options,
                                           std::optional<double> share) {
  loading::LoaderCoreOptions for_device = on_device(options, share);
  for_device.decode->device->jpeg_decoders = 1;  // a real one is slow to start
  const auto loader = dataset.open(for_device);
  const LoadedSamples samples = read_epoch(loader);
  const PixelDifference difference = compare_samples(samples, read_epoch(dataset.open(options)));
  const loading::DecoderCounters counters = loader->decoder()->counters();
  fmt::print("{}, share {}: mean {:.2f}, worst image {:.2f}, largest {}; {} of {} by {}{}\n", what,
             share ? fmt::to_string(*share) : "auto", difference.mean, difference.worst_mean,
             difference.largest, counters.on_gpu, counters.on_gpu + counters.on_cpu,
             counters.jpeg.description,
             counters.failed > 0 ? "; failed with " + counters.last_failure : "");
  CAPTURE(what, share.value_or(-1), difference.worst_key);
  CHECK_FALSE(samples.empty());
  CHECK(difference.is_rest_equal);
  CHECK(difference.mean < mean_tolerance);
  CHECK(difference.worst_mean < image_tolerance);
  if (counters.on_gpu == 0) CHECK(difference.largest == 0);
  if (share == 1) CHECK(counters.on_gpu > 0);
  if (share == 0) CHECK(counters.on_gpu == 0);
  return counters;
}

TEST_CASE("every crop on the device is the CPU's, shrunk or enlarged with either filter",
          "[loader]") {
  const LoaderDataset dataset(every_kind_of_image());
  const std::map<CropMode, std::string> kinds{{CropMode::whole, "whole"},
                                              {CropMode::centre, "centre"},
                                              {CropMode::random, "random"},
                                              {CropMode::cover_centre, "cover centre"},
                                              {CropMode::cover_random, "cover random"}};
  for (const auto& [kind, name] : kinds) {
    for (const ResizeFilter filter : {ResizeFilter::bilinear, ResizeFilter::bicubic}) {
      for (const image::Size size : {image::Size{45, 38}, image::Size{150, 161}}) {
        loading::LoaderCoreOptions options = host_options(6, size);
        options.decode->crop.kind = kind;
        options.decode->crop.filter = filter;
        options.decode->crop.shorter_side = size.longer() * 8 / 7;
        check_against_cpu(fmt::format("{} {} {}x{}", name,
                                      filter == ResizeFilter::bicubic ? "bicubic" : "bilinear",
                                      size.width, size.height),
                          dataset, options, full_share);
      }
    }
  }
}

TEST_CASE("each kind of file has the CPU's pixels at its full size", "[loader]") {
  loading::LoaderCoreOptions options = host_options(1, {});
  options.decode->crop.kind = CropMode::full_size;
  for (const auto& [name, file] : every_kind_of_image()) {
    // A second file, so that nvJPEG has one whatever it makes of the first.
    const LoaderDataset dataset({{name, file}, {"plain.jpg", make_scene_jpeg({96, 64}, 1)}});
    const auto counters = check_against_cpu(name, dataset, options, full_share);
    if (name == "cmyk.jpg" || name == "png.png") CHECK(counters.on_gpu <= 1);
    if (name.starts_with('4') && full_share == 1) CHECK(counters.on_gpu == 2);
  }
}

TEST_CASE("masks, labels, buckets and full sizes are the CPU's with every share", "[loader]") {
  Tree files = make_scenes(22);
  for (std::uint32_t i = 0; i < 22; ++i)
    files[fmt::format("{}.png", i)] = make_mask_png({100 + i, 64 + (i * 37 % 80)});
  const LoaderDataset dataset(files, true);
  for (const std::optional<double> share : shares) {
    loading::LoaderCoreOptions options = host_options(9, {45, 37});
    options.decode->image.ignored = "png";
    options.decode->mask_value_bytes = share == 0.5 ? 1 : 2;
    const auto counters = check_against_cpu("masks", dataset, options, share);
    CHECK(counters.on_gpu + counters.on_cpu == 22);
    if (share == 0.5) CHECK(std::min(counters.on_gpu, counters.on_cpu) > 4);

    options.decode->crop.kind = CropMode::cover_random;
    options.decode->crop.bucket_sizes = loading::bucket_sizes(48, 8, 2);
    check_against_cpu("buckets", dataset, options, share);

    options.decode->crop = {.kind = CropMode::full_size, .flips = true};
    check_against_cpu("full size", dataset, options, share);
  }
}

TEST_CASE("a corrupt sample is replaced as on the CPU, even if its whole batch is corrupt",
          "[loader]") {
  Tree files = make_scenes(12);
  for (std::uint32_t i = 0; i < 11; ++i)
    files[fmt::format("{}.png", i)] = make_mask_png({100 + i, 64 + (i * 37 % 80)});
  files["2.jpg"] = test_image("bad_truncated_baseline_50.jpg");
  files["5.jpg"] = test_image("bad_zero_middle.jpg");
  files["6.jpg"] = files["6.jpg"].substr(0, 700) + "\xFF\xD9";  // only its codes show the cut
  files["7.cls"] = "seven";
  files["8.png"].resize(60);
  const LoaderDataset dataset(files);
  const std::uint64_t batch_size = GENERATE(1U, 6U);
  for (const std::optional<double> share : shares) {
    loading::LoaderCoreOptions options = host_options(batch_size, {45, 37});
    options.decode->image.ignored = "png";
    options.replaces_corrupt = true;
    check_against_cpu("replacements", dataset, options, share);
    options.decode->crop = {.kind = CropMode::full_size};
    check_against_cpu("replacements at full size", dataset, options, share);

    const auto loader = dataset.open(on_device(options, share));
    std::set<std::string> keys;
    for (const LoadedSample& sample : read_epoch(loader)) keys.insert(sample.key);
    CHECK(keys == std::set<std::string>{"0", "1", "3", "4", "9", "10"});
    CHECK(loader->counters.replaced == 6);
  }
}

/// Rounds each float32 to the nearest bfloat16.
std::string as_bfloat16(const std::string& floats) {
  std::string halves;
  for (std::size_t at = 0; at < floats.size(); at += sizeof(float)) {
    const auto bits = load<std::uint32_t>(&floats[at]);
    const std::uint32_t nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    halves += {static_cast<char>(nearest_even), static_cast<char>(nearest_even >> 8)};
  }
  return halves;
}

/// Writes an image of plain RGB in another format, with the CPU's own last pass.
std::string in_format(const LoadedSample& plain, image::PixelFormat format) {
  const bool is_bfloat16 = format.type == ValueType::bfloat16;
  if (is_bfloat16) format.type = ValueType::float32;
  std::string values(format.bytes(plain.size), 0);
  image::write_pixels(image::split_rgb(as_bytes(plain.image), plain.size, false), false, plain.size,
                      format, std::as_writable_bytes(std::span(values)));
  return is_bfloat16 ? as_bfloat16(values) : values;
}

TEST_CASE("every type and layout has the exact bits that the CPU makes of the same levels",
          "[loader]") {
  const LoaderDataset dataset(every_kind_of_image());
  loading::LoaderCoreOptions options = on_device(host_options(6, {31, 17}), full_share / 2);
  if (GENERATE(false, true)) options.decode->crop = {.kind = CropMode::full_size};
  const LoadedSamples plain = read_epoch(dataset.open(options));
  REQUIRE(plain.size() == 11);
  for (const ValueType type :
       {ValueType::uint8, ValueType::float16, ValueType::bfloat16, ValueType::float32}) {
    for (const bool channels_first : {false, true}) {
      image::PixelFormat& format = options.decode->format = {type, channels_first};
      if (type != ValueType::uint8) {
        format.mean = {0.485F, 0.456F, 0.406F};
        format.deviation = {0.229F, 0.224F, 0.225F};
      }
      LoadedSamples expected = plain;
      for (LoadedSample& sample : expected) sample.image = in_format(sample, format);
      CAPTURE(type, channels_first);
      CHECK((read_epoch(dataset.open(options)) == expected));
    }
  }
}

TEST_CASE("a fixed share repeats bit for bit, whatever the threads, decoders and scratch",
          "[loader]") {
  const LoaderDataset dataset(make_scenes(60));
  loading::LoaderCoreOptions options = on_device(host_options(25), full_share / 2);
  const LoadedSamples first = read_epoch(dataset.open(options));
  for (const unsigned threads : {1U, 4U, 12U}) {
    options.threads = threads;
    options.decode->device->jpeg_decoders = 1 + (threads / 4);
    options.decode->device->jpeg.batch_images = 30 / threads;
    options.decode->device->scratch_bytes = threads * (96 << 10);
    CAPTURE(threads);
    CHECK((read_epoch(dataset.open(options)) == first));
  }
}

TEST_CASE("batches are made while the program captures a graph, which stays intact", "[loader]") {
  const LoaderDataset dataset(make_scenes(40));
  const gpu::CudaStream stream = gpu::make_stream();
  const auto loader = dataset.open(on_device(host_options(4), full_share));
  const LoadedSamples expected = read_epoch(loader);

  loading::Epoch epoch(loader, {}, [] {});
  std::vector<loading::LoadedBatch> held;  // so that the loader has to allocate
  epoch.next()->on_device.samples[0].block->add_stream(
      reinterpret_cast<std::uintptr_t>(stream.get()));
  REQUIRE(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  while (std::optional<loading::LoadedBatch> batch = epoch.next())
    held.push_back(std::move(*batch));
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess);
  cudaGraphDestroy(graph);
  CHECK((read_batch(*loader, held.back()) == LoadedSamples(expected.end() - 4, expected.end())));
}

}  // namespace
}  // namespace shard::test
