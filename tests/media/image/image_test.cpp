// Tests of the JPEG fast paths, the scaler, image rewriting and the media validators.
#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "../../fuzz/jpeg_oracle.h"
#include "formats/common/crc32c.h"
#include "formats/image/sniff.h"
#include "media/image/jpeg/fast_paths.h"
#include "media/image/scale.h"
#include "media/validator.h"
#include "support/catch.h"
#include "support/cpu_version.h"
#include "support/files.h"

namespace shard::test {
namespace {

using image::Plane;
using image::Size;

std::string sample(std::string_view name) { return slurp(Path(SHARD_TEST_DATA) / "images" / name); }

/// Half of all mutations fall among the headers, which are a small part of a file.
std::string mutated(std::string file, std::mt19937& random) {
  const std::size_t at =
      random() % (random() % 2 == 0 ? file.size() : std::min<std::size_t>(file.size(), 700));
  switch (random() % 6) {
    case 0:
      return file.erase(at, 1 + (random() % 40));
    case 1:
      return file.insert(at, 1 + (random() % 3), "\0\xff\xd0"[random() % 3]);
    case 2:
      return file.replace(at, 1, 1, static_cast<char>(random() % 2 == 0 ? random() : random() % 5));
    default:
      return file.replace(at, 1, 1, static_cast<char>(file[at] ^ (1 << (random() % 8))));
  }
}

Plane plane_of(Size size, const std::function<int(std::size_t, std::size_t)>& value) {
  Plane plane(size.width, size.height);
  for (std::size_t y = 0; y < size.height; ++y) {
    for (std::size_t x = 0; x < size.width; ++x)
      plane.row(y)[x] = static_cast<std::uint8_t>(value(x, y));
  }
  return plane;
}

std::string samples_of(const Plane& plane) {
  std::string samples;
  for (std::size_t y = 0; y < plane.height(); ++y) {
    samples.append(reinterpret_cast<const char*>(plane.row(y)), plane.width());
  }
  return samples;
}

TEST_CASE("our Huffman walk and decoder never accept what libjpeg finds damaged", "[image]") {
  const std::string name =
      GENERATE("ok_baseline_444.jpg", "ok_baseline_422.jpg", "ok_baseline_420.jpg",
               "ok_restart.jpg", "odd_gray.jpg", "odd_1x1.jpg", "odd_icc.jpg");
  const std::string intact = sample(name);
  REQUIRE(walk_accepts(intact));
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string file = mutated(intact, random);
    CAPTURE(name, trial);
    REQUIRE(walk_accepts(file) == decoder_accepts(file));
    if (!walk_accepts(file)) continue;
    ++accepted;
    REQUIRE(libjpeg_accepts(file));
  }
  CHECK(accepted > 100);  // or the test would prove little
  CHECK(accepted < 900);
}

TEST_CASE("our decoder's pixels are within one level of libjpeg's, at every reduction", "[image]") {
  const std::string name = GENERATE("ok_baseline_444.jpg", "ok_baseline_422.jpg",
                                    "ok_baseline_420.jpg", "ok_restart.jpg", "odd_gray.jpg");
  const unsigned reduction = GENERATE(1U, 2U, 4U, 8U);
  CAPTURE(name, reduction);
  const std::string file = sample(name);
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const Size size{structure.width / reduction, structure.height / reduction};
  const image::Planes planes = image::read_baseline_planes(structure, {&size, 1}).value();
  std::size_t y = 0;
  int worst = 0;
  REQUIRE(libjpeg_accepts(file, reduction, [&](std::span<const std::uint8_t> row) {
    for (std::size_t x = 0; x < row.size(); ++x)
      worst = std::max(worst, std::abs(row[x] - planes[0].row(y)[x]));
    ++y;
  }));
  CHECK(y == planes[0].height());
  CHECK(worst <= 1);
}

TEST_CASE("our decoder gives the same bytes on every CPU", "[image]") {
  const CpuVersion version(GENERATE(false, true));
  const std::string file = sample("ok_baseline_444.jpg");
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const auto reduced = [&](unsigned by) {
    return Size{structure.width / by, structure.height / by};
  };
  const image::Planes planes =
      image::read_baseline_planes(structure, std::array{reduced(1), reduced(2), reduced(4)})
          .value();
  std::string all;
  for (const Plane& plane : planes) all += samples_of(plane);
  CHECK(crc32c(as_bytes(all)) == 0x5A4D8C98);
}

TEST_CASE("whatever is made of a mutated image is either called bad or comes out intact",
          "[image]") {
  const ImageOptions options =
      GENERATE(ImageOptions{.mode = ImageMode::fix, .max_pixels = 1 << 18},
               ImageOptions{.mode = ImageMode::encode, .max_pixels = 1 << 18, .resize = 40});
  image::ImageProcessor processor(options, 1 << 30);
  std::mt19937 random(2);
  for (const auto& [name, intact] : slurp_tree(Path(SHARD_TEST_DATA) / "images")) {
    const std::string field = name.substr(name.rfind('.') + 1);
    for (int trial = 0; trial < 6 && !name.starts_with("bad") && image_format_of(field); ++trial) {
      CAPTURE(name, trial);
      const MediaResult first = processor.process(mutated(intact, random), field, {}, true);
      if (!first.rewritten) continue;
      const MediaResult again =
          processor.process(*first.rewritten, first.is_jpeg ? "jpg" : field, {});
      REQUIRE_FALSE(again.is_bad());
      REQUIRE((again.original == first.stored));
    }
  }
}

TEST_CASE("the validator rejects by size alone, and its issues name their options", "[image]") {
  MediaValidator validator({.max_pixels = 4}, 1 << 30);
  const auto issue_of = [&](std::uint64_t size, std::string_view content) {
    return validator.validate("jpg", size, content, {}).issues.at(0);
  };
  CHECK(issue_of(0, "").code == IssueCode::empty_file);
  CHECK_FALSE(MediaValidator::check_size("jpg", image::max_file_bytes).has_value());

  const Message oversized = issue_of(image::max_file_bytes + 1, "").to_message();
  CHECK(oversized.text.ends_with(". To pack it without validation, pass --images trust"));
  CHECK(oversized.options.size() == 1);

  const std::string file = sample("ok_baseline_444.jpg");
  const Message too_many_pixels = issue_of(file.size(), file).to_message();
  REQUIRE(too_many_pixels.options.size() == 1);
  CHECK(too_many_pixels.text.substr(too_many_pixels.options[0].position) == "--max-pixels");
}

TEST_CASE("scaling keeps flat areas exact and removes what is too fine to keep", "[image]") {
  const Size size = GENERATE(Size{3000, 70}, Size{333, 200}, Size{90, 1700});
  for (const int level : {0, 1, 127, 128, 254, 255}) {
    const Plane flat = image::scale(plane_of(size, [&](auto, auto) { return level; }), {}, 21.5, 9);
    CHECK(samples_of(flat) == std::string(std::size_t{22} * 9, static_cast<char>(level)));
  }
  const Plane checks = plane_of(size, [](auto x, auto y) { return (x + y) % 2 == 0 ? 255 : 0; });
  for (const char level : samples_of(image::scale(checks, {}, 21, 9))) {
    REQUIRE(std::abs(static_cast<unsigned char>(level) - 127.5) < 2);
  }
}

TEST_CASE("rotating without scaling only moves samples", "[image]") {
  const Plane plane = plane_of({3, 2}, [](auto x, auto y) { return 'a' + x + (3 * y); });
  const std::array upright{"abcdef", "cbafed", "fedcba", "defabc",
                           "adbecf", "daebfc", "fcebda", "cfbead"};
  for (std::uint32_t tag = 1; tag <= 8; ++tag) {
    const Size size = Size{3, 2}.rotated({tag});
    CHECK(samples_of(image::scale(plane, {tag}, size.width, size.height)) == upright.at(tag - 1));
  }
}

TEST_CASE("the scaler gives the same bytes on every CPU", "[image]") {
  const CpuVersion version(GENERATE(false, true));
  const std::string data = noise(std::size_t{501} * 377, 1);
  const Plane plane = plane_of({501, 377}, [&](auto x, auto y) { return data[(y * 501) + x]; });
  CHECK(crc32c(as_bytes(samples_of(image::scale(plane, {6}, 128, 170.5)))) == 0x86A30EDC);
}

TEST_CASE("an image is fitted by its shorter and longer side, and never enlarged", "[image]") {
  CHECK((image::fit({500, 375}, {.resize = 256}) == Size{341, 256}));
  CHECK((image::fit({375, 500}, {.resize = 256, .max_side = 300}) == Size{225, 300}));
  CHECK((image::fit({200, 900}, {.resize = 256}) == Size{200, 900}));
  CHECK((image::fit({9000, 2}, {.max_side = 100}) == Size{100, 1}));
}

TEST_CASE("runs of zeros are found wherever they lie", "[image]") {
  for (std::size_t start = 0; start < 130; ++start) {
    const std::string bytes = noise(start, 1) + std::string(64, '\0') + noise(start % 3, 2);
    std::size_t at = 0;
    REQUIRE(find_zero_run(bytes, at, 65) == 0);
    REQUIRE(find_zero_run(bytes, at, 64) == 64);
    REQUIRE(at == start);
  }
}

TEST_CASE("leases stay within their budget, but for one large one at a time", "[image]") {
  MemoryBudget budget(100, 500);
  CHECK_THROWS_AS(budget.lease(501, {}), Error);
  std::atomic<std::uint64_t> held = 0;
  std::atomic<int> excesses = 0;
  std::vector<std::jthread> threads;
  for (const std::uint64_t bytes : {30U, 40U, 60U, 100U, 500U}) {
    threads.emplace_back([&, bytes] {
      for (int round = 0; round < 300; ++round) {
        const MemoryBudget::Lease lease = budget.lease(bytes, {});
        if (const std::uint64_t total = held += bytes; total > 100 && total != bytes) ++excesses;
        std::this_thread::yield();
        held -= bytes;
      }
    });
  }
  threads.clear();
  CHECK(excesses.load() == 0);
}

}  // namespace
}  // namespace shard::test
