// Tests of the baseline JPEG decoder and of crops, with libjpeg as the judge.
#include "formats/jpeg/baseline.h"

#include <algorithm>
#include <random>
#include <utility>

#include "../../fuzz/jpeg_oracle.h"
#include "encoded_jpeg.h"
#include "formats/common/crc32c.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/seek_points.h"
#include "media/image/crop.h"
#include "media/image/jpeg/fast_paths.h"
#include "support/catch.h"
#include "support/cpu_version.h"
#include "support/files.h"

namespace shard::test {
namespace {

enum class Texture : std::uint8_t { mixed, noisy, flat, smooth };

/// A random sampling, quality, restart interval and choice of tables. Noise fills blocks to their
/// last coefficient. In a flat image, a walk that starts at the wrong bit may never recover.
std::string random_baseline_jpeg(image::Size size, Texture texture, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const auto configure = [&](jpeg_compress_struct& jpeg) {
    jpeg.image_width = size.width;
    jpeg.image_height = size.height;
    if (below(5) == 0) jpeg_set_colorspace(&jpeg, JCS_GRAYSCALE);
    jpeg_set_quality(&jpeg, std::min((texture == Texture::noisy ? 95 : 40) + below(70), 100), TRUE);
    jpeg.comp_info[0].h_samp_factor = 1 + below(2);
    jpeg.comp_info[0].v_samp_factor = 1 + below(2);
    jpeg.restart_interval = std::array{0U, 0U, 1U, 7U, 150U}.at(random() % 5);
    jpeg.optimize_coding = below(2);
    const bool shares_tables = below(4) == 0;
    for (int i = 1; shares_tables && i < jpeg.num_components; ++i)
      jpeg.comp_info[i].dc_tbl_no = jpeg.comp_info[i].ac_tbl_no = 0;
  };
  const std::string grain = noise(std::size_t{1} << 14, static_cast<unsigned>(random()));
  return encoded_jpeg(configure, [&](std::span<JSAMPLE> row, std::size_t y) {
    const char* from = &grain[random() % (grain.size() - row.size())];
    for (std::size_t x = 0; x < row.size(); ++x) {
      const std::size_t wave = ((x / 3 * (1 + (x % 3))) + (y * (3 - (x % 3)))) % 512;
      const int mask = texture == Texture::mixed ? 0xFF >> (((x / 150) + (y / 24)) % 9) : 0xFF;
      row[x] = static_cast<JSAMPLE>(texture == Texture::flat ? 70 * (x % 3)
                                    : texture == Texture::smooth
                                        ? std::min(wave, 511 - wave)
                                        : static_cast<std::size_t>(from[x] & mask));
    }
  });
}

/// All of a file's coefficients, as libjpeg reads them.
class LibjpegCoefficients {
 public:
  explicit LibjpegCoefficients(std::string_view file) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&jpeg_, TRUE);
    arrays_ = jpeg_read_coefficients(&jpeg_);
  }
  LibjpegCoefficients(const LibjpegCoefficients&) = delete;
  LibjpegCoefficients& operator=(const LibjpegCoefficients&) = delete;
  ~LibjpegCoefficients() { jpeg_destroy_decompress(&jpeg_); }

  const JCOEF* block(std::size_t component, unsigned column, unsigned row) {
    auto* common = reinterpret_cast<j_common_ptr>(&jpeg_);
    return jpeg_.mem->access_virt_barray(common, arrays_[component], row, 1, FALSE)[0][column];
  }

 private:
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
  jvirt_barray_ptr* arrays_;
};

void check_area(const jpeg::Structure& structure, const jpeg::McuArea& area,
                const std::array<jpeg::Coefficients, 3>& wanted, LibjpegCoefficients& expected,
                std::string_view seek_points = {}) {
  std::size_t missing = 0;
  for (const jpeg::BlockPosition& position : jpeg::blocks_of_mcu(structure)) {
    if (wanted.at(position.component) != jpeg::Coefficients::none)
      missing += std::size_t{area.columns} * area.rows;
  }
  std::size_t wrong = 0;
  const auto compare = [&](std::size_t component, auto heads, auto blocks) {
    const auto [horizontal, vertical] = jpeg::sampling_of(structure, component);
    const bool wants_all = wanted.at(component) == jpeg::Coefficients::all;
    REQUIRE(blocks.size() == (wants_all ? heads.size() : 0));
    for (std::size_t i = 0; i < heads.size(); ++i, --missing) {
      const JCOEF* block = expected.block(component, (area.left * horizontal) + heads[i].column,
                                          (area.top * vertical) + heads[i].row);
      if (heads[i].dc != block[0] ||
          (wants_all && std::memcmp(block, &blocks[i], sizeof(jpeg::DctBlock)) != 0)) {
        ++wrong;
      }
    }
  };
  REQUIRE(jpeg::read_coefficients(structure, area, wanted, compare, seek_points));
  CHECK(wrong == 0);
  CHECK(missing == 0);
}

TEST_CASE("any area of a baseline JPEG has the coefficients that libjpeg reads", "[image]") {
  const Texture texture = GENERATE(Texture::mixed, Texture::noisy, Texture::flat);
  std::mt19937 random(static_cast<unsigned>(texture));
  const auto below = [&](std::uint64_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  std::size_t largest = 0;
  for (int image = 0; image < 30; ++image) {
    const unsigned most = image % 3 == 0 ? 900 : 100;
    const std::string file =
        random_baseline_jpeg({1 + below(most), 1 + below(most)}, texture, random);
    largest = std::max(largest, file.size());
    const jpeg::Structure structure = jpeg::parse_structure(file);
    const auto columns = static_cast<std::uint32_t>(jpeg::mcus_per_row(structure));
    const auto rows = static_cast<std::uint32_t>(jpeg::mcu_rows(structure));
    LibjpegCoefficients expected(file);
    CAPTURE(texture, image);
    const std::optional<std::string> seek_points = jpeg::record_seek_points(structure, 10'000);
    REQUIRE(seek_points.has_value() == (structure.scans[0].restart_interval == 0));
    REQUIRE((!seek_points || jpeg::parse_seek_points(structure, *seek_points).size() == rows));
    constexpr auto all = jpeg::Coefficients::all;
    check_area(structure, {0, 0, columns, rows}, {all, all, all}, expected);
    check_area(structure, {0, 0, columns, rows}, {all, all, all}, expected,
               seek_points.value_or(""));
    for (int trial = 0; trial < 4; ++trial) {
      jpeg::McuArea area{below(columns), below(rows)};
      area.columns = 1 + below(columns - area.left);
      area.rows = 1 + below(rows - area.top);
      const auto any = [&] { return static_cast<jpeg::Coefficients>(below(3)); };
      check_area(structure, area, {any(), any(), any()}, expected);
      check_area(structure, area, {any(), any(), any()}, expected, seek_points.value_or(""));
    }
  }
  // Or the scan would fit in one piece, or in one chunk.
  CHECK(largest > (texture == Texture::flat ? 4'000U : 200'000U));
}

TEST_CASE("a scan that is walked in pieces is accepted only if libjpeg accepts it", "[image]") {
  std::mt19937 random(3);
  int accepted = 0;
  for (int image = 0; image < 12; ++image) {
    const image::Size size = image % 4 == 0 ? image::Size{640, 400} : image::Size{200, 150};
    const std::string intact = random_baseline_jpeg(size, Texture::mixed, random);
    for (int trial = 0; trial < 100; ++trial) {
      std::string file = intact;
      const std::size_t at = random() % file.size();
      if (trial % 5 == 0) file.erase(at, 1 + (random() % 3));
      if (trial % 5 == 1) file.insert(at, std::string("\xff\0\xff\0\xff\0", 6));  // no code
      if (trial % 5 > 1) file[at] = static_cast<char>(file[at] ^ (1 << (random() % 8)));
      CAPTURE(image, trial);
      REQUIRE(walk_accepts(file) == decoder_accepts(file));
      REQUIRE(
          (walk_accepts(file) || !jpeg::record_seek_points(jpeg::parse_structure(file), 10'000)));
      if (!walk_accepts(file)) continue;
      ++accepted;
      REQUIRE(libjpeg_accepts(file, 8));
    }
  }
  CHECK(accepted > 120);  // or the test would prove little
  CHECK(accepted < 900);
}

TEST_CASE("seek points that are outside the scan or out of order are not used", "[image]") {
  const std::string file = slurp(Path(SHARD_TEST_DATA) / "images/ok_baseline_420.jpg");
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const std::string intact = jpeg::record_seek_points(structure, 1000).value();
  CHECK_FALSE(jpeg::record_seek_points(structure, intact.size() - 1).has_value());
  LibjpegCoefficients expected(file);
  const std::size_t last = intact.size() - 10;
  for (const std::string& wrong : {intact.substr(10), intact + intact.substr(last),
                                   std::string(intact).replace(last + 2, 1, "\1"),
                                   intact.substr(last) + intact.substr(0, last)}) {
    CHECK(jpeg::parse_seek_points(structure, wrong).empty());
    constexpr auto all = jpeg::Coefficients::all;
    check_area(structure, {1, 2, 3, 4}, {all, all, all}, expected, wrong);
  }
}

std::vector<std::byte> rgb_of(const image::DecodedCrop& decoded, const image::CropSpec& crop) {
  std::vector<std::byte> rgb(3 * crop.size.pixels());
  image::scale_to_rgb(decoded, crop.size, crop.mirrored, rgb);
  return rgb;
}

image::CropSpec random_crop_of(image::Size size, std::mt19937& random) {
  const auto range = [&](std::uint32_t side) {
    const std::uint32_t quarters = 4 + static_cast<std::uint32_t>(random() % ((4 * side) - 3));
    return std::pair(static_cast<double>(random() % ((4 * side) - quarters + 1)) / 4,
                     quarters / 4.0);
  };
  const auto [left, width] = range(size.width);
  const auto [top, height] = range(size.height);
  const auto side = [&] { return static_cast<std::uint32_t>(8 + (random() % 70)); };
  return {{left, top, width, height}, {side(), side()}, random() % 2 == 0};
}

TEST_CASE("our crops are close to those that libjpeg decodes", "[image]") {
  std::mt19937 random(4);
  for (int image = 0; image < 20; ++image) {
    const image::Size size{static_cast<std::uint32_t>(1 + (random() % 500)),
                           static_cast<std::uint32_t>(1 + (random() % 400))};
    const std::string file = random_baseline_jpeg(size, Texture::smooth, random);
    for (int trial = 0; trial < 10; ++trial) {
      const image::CropSpec crop = random_crop_of(size, random);
      const auto ours =
          rgb_of(image::read_baseline_crop(jpeg::parse_structure(file), crop).value(), crop);
      const auto theirs = rgb_of(image::read_jpeg_crop(file, crop).value(), crop);
      double difference = 0;
      for (std::size_t i = 0; i < ours.size(); ++i)
        difference += std::abs(std::to_integer<int>(ours[i]) - std::to_integer<int>(theirs[i]));
      CAPTURE(image, trial);
      CHECK(difference / static_cast<double>(ours.size()) < 1.5);
    }
  }
}

// The checksum holds arm64 to the same bytes.
TEST_CASE("crops have the same bytes on every CPU", "[image]") {
  const CpuVersion version(GENERATE(false, true));
  std::mt19937 random(5);
  std::string all;
  for (const char* name : {"ok_baseline_444.jpg", "ok_baseline_422.jpg", "ok_baseline_420.jpg",
                           "ok_restart.jpg", "odd_gray.jpg"}) {
    const std::string file = slurp(Path(SHARD_TEST_DATA) / "images" / name);
    const jpeg::Structure structure = jpeg::parse_structure(file);
    for (int trial = 0; trial < 40; ++trial) {
      const image::CropSpec crop = random_crop_of({structure.width, structure.height}, random);
      all += as_text(rgb_of(image::read_baseline_crop(structure, crop).value(), crop));
    }
  }
  CHECK(crc32c(as_bytes(all)) == 0x2CC8DBF9);
}

TEST_CASE("a flat colour stays within one level of JFIF's formula at any scale", "[image]") {
  std::mt19937 random(6);
  for (int trial = 0; trial < 300; ++trial) {
    const image::Size size{static_cast<std::uint32_t>(1 + (random() % 2000)), 9};
    const image::CropSpec crop = random_crop_of(size, random);
    image::DecodedCrop decoded{.is_ycbcr = true};
    decoded.boxes.fill(crop.box);
    std::array<double, 3> levels{};
    for (double& level : levels) {
      level = static_cast<double>(random() % 256);
      const image::Plane& plane = decoded.planes.emplace_back(size.width, size.height);
      std::memset(plane.row(0), static_cast<int>(level), size.height * plane.stride());
    }
    const auto [luma, blue, red] = levels;
    const std::array exact{luma + (1.402 * (red - 128)),
                           luma - (0.344136 * (blue - 128)) - (0.714136 * (red - 128)),
                           luma + (1.772 * (blue - 128))};
    const std::vector<std::byte> rgb = rgb_of(decoded, crop);
    double worst = 0;
    for (std::size_t i = 0; i < rgb.size(); ++i) {
      worst = std::max(
          worst, std::abs(std::to_integer<int>(rgb[i]) - std::clamp(exact.at(i % 3), 0.0, 255.0)));
    }
    CAPTURE(trial);
    CHECK(worst < 1);
  }
}

}  // namespace
}  // namespace shard::test
