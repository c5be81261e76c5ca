// Tests of the progressive JPEG validator, with libjpeg as the judge.
#include <algorithm>
#include <random>
#include <utility>

#include "../../fuzz/jpeg_oracle.h"
#include "encoded_jpeg.h"
#include "formats/common/bytes.h"
#include "formats/jpeg/structure.h"
#include "support/catch.h"
#include "support/cpu_version.h"

namespace shard::test {
namespace {

using namespace std::string_literals;

using ScanScript = std::vector<jpeg_scan_info>;

/// Kind 0 is empty, which stands for libjpeg's own script.
ScanScript scan_script(int kind, int components) {
  ScanScript script;
  if (kind == 1) script.push_back({components, {0, 1, 2}, 0, 0, 0, 0});
  for (int component = 0; kind > 0 && component < components; ++component) {
    const auto add = [&](int first, int last, int from_bit, int to_bit) {
      for (int bit = from_bit; bit >= to_bit; --bit)
        script.push_back({1, {component}, first, last, bit == from_bit ? 0 : bit + 1, bit});
    };
    if (kind == 1) {  // as mozjpeg writes them: two bands, refined together
      add(1, 2, 2, 2);
      add(3, 63, 2, 2);
      script.push_back({1, {component}, 1, 63, 2, 1});
      script.push_back({1, {component}, 1, 63, 1, 0});
    } else if (kind == 2) {  // no refinement
      add(0, 0, 0, 0);
      add(1, 63, 0, 0);
    } else {  // narrow bands out of order, each refined by itself
      add(0, 0, 2, 0);
      add(63, 63, 1, 0);
      add(1, 1, 4, 0);
      add(10, 62, 3, 0);
      add(2, 9, 1, 0);
    }
  }
  return script;
}

/// A random size, sampling, quality and restart interval. Areas are flat, faint or noisy, so that
/// there are runs of empty blocks, runs of zeros, and full blocks.
std::string random_progressive_jpeg(int script_kind, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  ScanScript script;
  const auto configure = [&](jpeg_compress_struct& jpeg) {
    jpeg.image_width = static_cast<JDIMENSION>(1 + below(70));
    jpeg.image_height = static_cast<JDIMENSION>(1 + below(50));
    if (below(4) == 0) jpeg_set_colorspace(&jpeg, JCS_GRAYSCALE);
    jpeg_set_quality(&jpeg, std::min(20 + below(100), 100), TRUE);
    jpeg.comp_info[0].h_samp_factor = 1 + below(4);
    jpeg.comp_info[0].v_samp_factor = 1 + below(2);
    jpeg.restart_interval = static_cast<unsigned>(below(2) * below(12));
    script = scan_script(script_kind, jpeg.num_components);
    jpeg_simple_progression(&jpeg);
    if (!script.empty()) {
      jpeg.scan_info = script.data();
      jpeg.num_scans = static_cast<int>(script.size());
    }
  };
  return encoded_jpeg(configure, [&](std::span<JSAMPLE> pixels, std::size_t y) {
    for (std::size_t x = 0; x < pixels.size(); ++x) {
      const std::array contrasts{256U, 1U, 12U, 60U};
      pixels[x] = static_cast<JSAMPLE>(below(contrasts.at(((x / 72) + (y / 16)) % 4)));
    }
  });
}

/// Changes a scan's data, its header or its table, or the frame, or drops or repeats a scan.
std::string with_random_damage(const std::string& intact, std::mt19937& random) {
  const std::vector<jpeg::Scan> scans = jpeg::parse_structure(intact).scans;
  const std::string_view data = scans[random() % scans.size()].data;
  const auto start = static_cast<std::size_t>(data.data() - intact.data());
  const std::size_t header = intact.rfind("\xff\xda", start);
  const std::size_t scan_bytes = start + data.size() - header;
  const std::array places{start + (random() % data.size()), start + (random() % data.size()),
                          start - 1 - (random() % 8), header - 1 - (random() % 30),
                          intact.find("\xff\xc2") + (random() % 19)};
  const std::size_t at = places.at(random() % places.size());
  std::string file = intact;
  switch (random() % 12) {
    case 0:
      return file.erase(header, scan_bytes);
    case 1:
      return file.insert(header, intact, header, scan_bytes);
    case 2:
      return file.erase(at, 1 + (random() % 3));
    case 3:
      return file.insert(at, 1, "\0\xff\xd0"[random() % 3]);
    case 4:
      return file.replace(at, 1, 1, static_cast<char>(random() % 5));
    default:
      return file.replace(at, 1, 1, static_cast<char>(file[at] ^ (1 << (random() % 8))));
  }
}

bool both_versions_accept(std::string_view file) {
  const bool accepted = progressive_walk_accepts(file);
  const CpuVersion portable(false);
  REQUIRE(accepted == progressive_walk_accepts(file));
  return accepted;
}

TEST_CASE("the progressive walk accepts intact files, and none that libjpeg finds damaged",
          "[image]") {
  const int script_kind = GENERATE(0, 1, 2, 3);
  std::mt19937 random(static_cast<unsigned>(script_kind));
  int accepted = 0;
  for (int image = 0; image < 40; ++image) {
    const std::string intact = random_progressive_jpeg(script_kind, random);
    CAPTURE(script_kind, image);
    REQUIRE(both_versions_accept(intact));
    for (int trial = 0; trial < 60; ++trial) {
      const std::string file = with_random_damage(intact, random);
      if (!both_versions_accept(file)) continue;
      ++accepted;
      CAPTURE(trial);
      REQUIRE(libjpeg_accepts(file, 8));
    }
  }
  CHECK(accepted > 240);  // or the test would prove little
  CHECK(accepted < 1800);
}

std::string jpeg_segment(char marker, const std::string& payload) {
  std::string segment{'\xff', marker};
  put_big_endian(segment, static_cast<std::uint16_t>(payload.size() + 2));
  return segment + payload;
}

/// A scan of the components in `ids`. `bits` is the two halves Ah and Al. The table gives the codes
/// 00, 01 and 10 to `symbols`.
std::string scan_of(const std::string& ids, char first, char last, char bits, std::string symbols,
                    const std::string& data) {
  symbols.resize(3);
  std::string header(1, static_cast<char>(ids.size()));
  for (const char id : ids) header += {id, '\0'};
  return jpeg_segment('\xc4',
                      (first == 0 ? "\0\0\3"s : "\x10\0\3"s) + std::string(14, '\0') + symbols) +
         jpeg_segment('\xda', header + first + last + bits) + data;
}

/// A square image. Its components are 'a', 'b' and so on, one for each byte of `samplings`.
std::string file_of(std::uint16_t side, const std::string& samplings, const std::string& scans) {
  std::string frame = "\x08";
  put_big_endian(frame, side);
  put_big_endian(frame, side);
  frame += static_cast<char>(samplings.size());
  for (char id = 'a'; const char sampling : samplings) frame += {id++, sampling, '\0'};
  return "\xff\xd8" + jpeg_segment('\xdb', '\0' + std::string(64, '\1')) +
         jpeg_segment('\xc2', frame) + scans + "\xff\xd9";
}

/// The DC scan of an image of one block.
std::string lone_dc_scan() { return scan_of("a", 0, 0, 0, "", "\x3f"); }

/// The two files differ only in the fault.
void check_fault_is_seen(const std::string& intact, const std::string& faulty) {
  CHECK(libjpeg_accepts(intact, 8));
  CHECK(both_versions_accept(intact));
  CHECK_FALSE(libjpeg_accepts(faulty, 8));
  CHECK_FALSE(both_versions_accept(faulty));
}

TEST_CASE("the progressive walk doubts scans in an order that libjpeg warns of", "[image]") {
  const auto ac = [](char first, char last, char bits) {
    return scan_of("a", first, last, bits, "", "\x3f");
  };
  const std::string dc = lone_dc_scan();
  const std::string faulty =
      GENERATE_COPY(ac(1, 63, 0) + dc, dc + ac(1, 64, 0), dc + ac(5, 4, 0), dc + ac(1, 63, 14),
                    dc + ac(1, 63, 0x10), dc + ac(1, 63, 2) + ac(1, 63, 0x20),
                    dc + ac(1, 63, 2) + ac(1, 63, 0x10), dc + ac(1, 62, 1) + ac(1, 63, 0x10),
                    dc + ac(1, 63, 1) + ac(63, 63, 0), ac(0, 1, 0));
  check_fault_is_seen(file_of(8, "\x11", dc + ac(1, 63, 2) + ac(1, 63, 0x21)),
                      file_of(8, "\x11", faulty));
}

TEST_CASE("the progressive walk doubts layouts that libjpeg refuses", "[image]") {
  const auto file = [](const std::string& samplings, const std::string& ids, std::size_t bytes) {
    return file_of(8, samplings, scan_of(ids, 0, 0, 0, "", std::string(bytes, '\0')));
  };
  check_fault_is_seen(file("\x42\x11\x11", "abc", 3), file("\x42\x21\x11", "abc", 3));  // 11 blocks
  check_fault_is_seen(file("\x41\x21\x11", "abc", 2), file("\x31\x21\x11", "abc", 2));  // 3 to 2
  check_fault_is_seen(file("\x11\x11\x11", "abc", 1), file("\x11\x11\x11", "bac", 1));
}

TEST_CASE("the progressive walk doubts coefficients that overflow in libjpeg", "[image]") {
  // The first scan sets coefficient 1 to 8, shifted. The second has its correction bit, then sets
  // coefficient 2. If the shift made it zero, libjpeg looks for a further symbol.
  const auto shifted = [](char shift) {
    const auto refining = static_cast<char>((shift << 4) | (shift - 1));
    return file_of(8, "\x11",
                   lone_dc_scan() + scan_of("a", 1, 2, shift, "\4", "\x21") +
                       scan_of("a", 1, 2, refining, "\1", "\x3f"));
  };
  check_fault_is_seen(shifted(11), shifted(13));

  // Each block adds 28,672 to the DC value. Eight blocks take 17 bytes.
  const auto rising = [](std::uint16_t side) {
    std::string data(std::size_t{side} * side / 64 * 17 / 8, '\0');
    for (std::size_t bit = 0; bit < 8 * data.size(); ++bit) {
      if (bit % 17 >= 2 && bit % 17 < 5)
        data[bit / 8] = static_cast<char>(data[bit / 8] | (0x80 >> (bit % 8)));
    }
    return file_of(side, "\x11", scan_of("a", 0, 0, 0, "\x0f", data));
  };
  check_fault_is_seen(rising(2048), rising(2240));
}

TEST_CASE("the progressive walk doubts runs that pass the end of a band or of a scan", "[image]") {
  const bool refines = GENERATE(false, true);
  const auto accepts = [&](const std::string& symbol) {
    const std::string before = refines ? scan_of("a", 1, 15, 1, "", "\x3f") : "";
    return both_versions_accept(
        file_of(8, "\x11",
                lone_dc_scan() + before + scan_of("a", 1, 15, refines ? 0x10 : 0, symbol, "\x1f")));
  };
  CHECK(accepts("\xe1"));
  CHECK_FALSE(accepts("\xf1"));
  CHECK_FALSE(accepts("\xf0"));
  CHECK_FALSE(accepts("\x10"));
  CHECK(accepts("\xe2") == !refines);  // a refining scan can only set a coefficient to 1 or -1
}

TEST_CASE("a scan ends at its first marker, wherever that lies", "[image]") {
  const std::string inside = GENERATE(""s, "\xff\0"s, "\xff\xff\0"s, "\xff\xd3"s);
  const std::string fill = GENERATE(""s, "\xff\xff"s);
  for (std::size_t before = 0; before < 35; ++before) {
    for (std::size_t after = 0; after < 35; ++after) {
      const std::string data = std::string(before, 'a') + inside + std::string(after, 'b');
      std::string file = file_of(8, "\x11", scan_of("a", 0, 0, 0, "", data + fill));
      file.append(before, 'c');
      REQUIRE(jpeg::parse_structure(file).scans.at(0).data == data);
    }
  }
}

}  // namespace
}  // namespace shard::test
