// Runs each kernel's real body on the CPU, in both orders of its threads.
#include <algorithm>
#include <cstring>
#include <random>

#include "base/memory/buffer.h"
#include "fake_scope.h"
#include "formats/common/crc32c_kernels.h"
#include "gpu/gpu.h"
#include "loaded_samples.h"
#include "media/image/encoders.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

/// How many of the checksums differ from ISA-L's, for ranges of every small size and some others.
std::size_t count_wrong_checksums(const FakeSetup& setup) {
  constexpr std::uint32_t most = gpu::ChecksumRange::max_bytes;
  std::vector<gpu::ChecksumRange> ranges;
  for (std::uint32_t size = 0; size <= 1100; ++size) ranges.push_back({512, size});
  for (std::uint32_t less = 0; less < 20; ++less) ranges.push_back({less, most - less});
  std::mt19937 rng(7);
  std::uniform_int_distribution<std::uint32_t> any(0, most);
  for (int i = 0; i < 200; ++i) ranges.push_back({any(rng) & ~15U, any(rng)});

  const FakeScope fake(setup);
  const Buffer slot(1 << 20);
  const auto link = gpu::make_link({}, 1, slot.size(), slot.span());
  std::ranges::copy(as_bytes(noise(std::size_t{2} * most, 1)), slot.data());
  link->send(0, slot.span(), ranges);
  std::size_t wrong = 0;
  for (std::size_t i = 0; const std::uint32_t checksum : link->receive(0)) {
    const auto [offset, size] = ranges.at(i++);
    if (checksum != ~crc_kernels::update_by_isal(~0U, slot.span().subspan(offset, size))) ++wrong;
  }
  return wrong;
}

TEST_CASE("the checksum kernel agrees with ISA-L, and would not without its barrier") {
  const bool is_reversed = GENERATE(false, true);
  CHECK(count_wrong_checksums({.reverses_threads = is_reversed}) == 0);
  // Every block's first warp reads tables that are still poison.
  CHECK(count_wrong_checksums({.ignored_call = "__syncthreads", .reverses_threads = is_reversed}) >
        160);
}

#ifdef SHARD_HAS_NVJPEG
TEST_CASE("the crop and mark kernels give the same in either order of their threads") {
  Tree files = make_scenes(5);
  files["large.jpg"] = make_scene_jpeg({640, 420});  // more pixels than the kernel has threads
  const LoaderDataset dataset(files);
  loading::LoaderCoreOptions options = on_device(host_options(6, {33, 21}), 1);
  const bool is_full_size = GENERATE(false, true);
  if (is_full_size) options.decode->crop = {.kind = CropMode::full_size, .flips = true};
  const auto load = [&](bool is_reversed) {
    const FakeScope fake({.reverses_threads = is_reversed, .unwritten_width = 102});
    const auto loader = dataset.open(options);
    LoadedSamples samples = read_epoch(loader);
    CHECK(loader->decoder()->counters().failed == 1);
    return samples;
  };
  const LoadedSamples forward = load(false);
  CHECK((load(true) == forward));
  options.decode->device.reset();
  if (is_full_size) CHECK((read_epoch(dataset.open(options)) == forward));
}

TEST_CASE("from the same pixels, the crop kernel and the CPU differ only by rounding") {
  const FakeScope fake;
  const LoaderDataset jpegs(make_scenes(6));
  loading::LoaderCoreOptions options = host_options(6);
  options.parses_labels = false;
  const loading::CropPolicy crop =
      std::exchange(options.decode->crop, {.kind = CropMode::full_size});
  // The CPU resizes a PNG as the kernel does: in RGB, and without DCT scaling.
  Tree twins;
  for (const LoadedSample& sample : read_epoch(jpegs.open(options))) {
    image::Raster raster(sample.size);
    for (std::size_t i = 0; i < raster.pixels.size(); ++i)
      std::memcpy(raster.pixels[i].data(), &sample.image[3 * i], 3);
    twins[sample.key + ".png"] = image::encode_png(raster, false, false, {});
  }
  const LoaderDataset pngs(twins);
  for (const CropMode kind : {CropMode::whole, CropMode::centre, CropMode::random,
                              CropMode::cover_centre, CropMode::cover_random}) {
    for (const auto filter : {image::ResizeFilter::bilinear, image::ResizeFilter::bicubic}) {
      for (const image::Size size : {image::Size{1, 1}, {9, 7}, {53, 41}, {170, 20}, {131, 150}}) {
        loading::CropPolicy& policy = options.decode->crop = crop;
        policy.kind = kind;
        policy.filter = filter;
        policy.size = size;
        policy.shorter_side = size.longer() * 8 / 7;
        const PixelDifference difference = compare_samples(
            read_epoch(jpegs.open(on_device(options, 1))), read_epoch(pngs.open(options)));
        CAPTURE(kind, filter, size.width, difference.mean);
        CHECK(difference.is_rest_equal);
        CHECK(difference.largest <= (size.width < 10 ? 3 : 2));  // the CPU shrinks those in stages
      }
    }
  }
}
#endif

}  // namespace
}  // namespace shard::test
