// Tests of the checksums, the index, the manifest and the other encodings in formats/.
#include <random>
#include <set>

#include "formats/common/crc32c.h"
#include "formats/common/crc32c_kernels.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "formats/index/dali.h"
#include "formats/manifest/counts.h"
#include "formats/webdataset/names.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

Index small_index() {
  IndexBuilder builder;
  builder.add_sample("s0");
  builder.add_member("cls", "", {512, 1, 11, 12});
  builder.add_member("jpg", "s0.JPEG", {1536, 2135, 13, 14});
  builder.add_sample("odd_name-0123");
  builder.add_member("jpg", "odd name, and a long one.jpg", {4608, 0, 0, 15});
  return builder.finish(5632, 16);
}

Manifest small_manifest() {
  return {.fields = {"cls", "jpg"},
          .classes = {"cat", "d\"og"},
          .options = {{"even", true}, {"seed", ~std::uint64_t{0}}, {"order", std::string("name")}},
          .shards = {{"train-000000.tar", "train", 2, 5632, 1, 0xffffffff, 3, {}, 5632, 1},
                     {"val-000000.tar", "val", 1, 2048, 4, 5, 6, {}, 2048, 4}},
          .skipped_by_reason = {{"missing", 2}}};
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST_CASE("CRC32C has its standard check value", "[formats]") {
  CHECK(crc32c(as_bytes("123456789")) == 0xE3069283);
  CHECK(crc32c({}) == 0);
}

TEST_CASE("every CRC kernel agrees with ISA-L, at any length and alignment", "[formats]") {
  const std::string data = noise(70'000, 1);
  const crc_kernels::Kernel fastest = crc_kernels::fastest();
  std::mt19937 random(2);
  for (std::size_t length = 0; length < 60'000; length += length < 3000 ? 1 : 67) {
    const Bytes bytes = as_bytes(data).subspan(random() % 64, length);
    const auto state = static_cast<std::uint32_t>(random());
    const auto factor = static_cast<std::uint32_t>(random());
    REQUIRE(fastest.update(state, bytes) == crc_kernels::update_by_isal(state, bytes));
    REQUIRE(fastest.multiply(state, factor) == crc_math::multiply(state, factor));
  }
}

TEST_CASE("joined checksums equal the checksum of the joined bytes", "[formats]") {
  const std::string data = noise(200'000, 3);
  std::mt19937 random(4);
  SegmentedCrc parted;
  for (Bytes rest = as_bytes(data); !rest.empty();) {
    const Bytes part = rest.first(std::min<std::size_t>(rest.size(), random() % 70'000));
    parted.begin_part();
    parted.update(part);
    CHECK(parted.part() == crc32c(part));
    rest = rest.subspan(part.size());
  }
  CHECK(parted.whole() == crc32c(as_bytes(data)));
  parted.update_zeros(300);
  CHECK(parted.whole() == crc32c(as_bytes(data + std::string(300, '\0'))));
  const std::uint64_t huge = 0x0102030405060708;
  CHECK(crc32c_join(7, 0, huge) == crc_math::multiply(7, crc_math::x_to_the(8 * huge)));
}

TEST_CASE("member names split as webdataset splits them", "[formats]") {
  const auto split = [](std::string_view path) {
    const auto name = wds::split_member_name(path);
    return name ? std::string(name->key) + "|" + name->field : "skipped";
  };
  CHECK(split("a/b.c/d.seg.png") == "a/b.c/d|seg.png");
  CHECK(split("x.JPG") == "x|jpg");
  CHECK(split("./y.jpg") == "./y|jpg");
  CHECK(split("z.") == "z|");
  CHECK(split("d/._x.jpg") == "d/|_x.jpg");
  CHECK(split("__m__.jpg") == "__m__|jpg");
  for (const char* path : {"README", "d.e/noext", ".hid.jpg", "./.hid.jpg", "d.e/.hid.jpg",
                           "__meta__", "__m__/q.jpg", ""}) {
    CHECK(split(path) == "skipped");
  }
}

TEST_CASE("a safe stem is its own key, and any other gets a safe and distinct one", "[formats]") {
  CHECK(wds::make_key("n01/a.b/x_1") == "n01/a.b/x_1");
  CHECK(wds::make_key(std::string(79, 'x')) == std::string(79, 'x'));
  // Stored datasets depend on this very hash: XXH3-64's published value for these bytes.
  CHECK(hash64("123456789") == 0x72dcb18b67a17dff);
  CHECK(wds::make_key("photo.v2").starts_with("photo_v2-"));

  constexpr std::string_view alphabet = "ab._/ -\n\xc3\xa9\xff";
  std::mt19937 random(5);
  std::set<std::string> stems;
  while (stems.size() < 3000) {
    std::string stem(1 + (random() % (stems.size() % 2 == 0 ? 6 : 150)), ' ');
    for (char& c : stem) c = alphabet[random() % alphabet.size()];
    stems.insert(stem);
  }
  std::set<std::string> keys;
  for (const std::string& stem : stems) {
    const std::string key = wds::make_key(stem);
    const std::string member = key + ".jpg";
    REQUIRE(wds::is_safe_key(key));
    REQUIRE(wds::split_member_name(member).value().key == key);
    keys.insert(key);
  }
  CHECK(keys.size() == stems.size());
}

TEST_CASE("names are compared in NFC and shown without control characters", "[formats]") {
  CHECK(to_nfc("cafe\xcc\x81") == "caf\xc3\xa9");
  CHECK(to_nfc("caf\xe9") == "caf\xe9");
  CHECK(printable("a\x1b[2J\n\xc2\x9b\xc3\xa9\xff") == "a\\x1b[2J\\x0a\\xc2\\x9b\xc3\xa9\\xff");
  CHECK(valid_utf8("a\n\xff") == "a\n\\xff");
}

std::string dali_text(const Index& index) {
  std::string text;
  encode_dali_index(index, {Format::webdataset}, [&](std::string_view piece) { text += piece; });
  return text;
}

TEST_CASE("an index returns what was put in", "[formats]") {
  const Index index{std::string(small_index().encoded())};
  REQUIRE(index.samples() == 2);
  CHECK(index.key(1) == "odd_name-0123");
  CHECK(index.source(0, 0).empty());
  CHECK(index.source(0, 1) == "s0.JPEG");
  CHECK(index.source(1, 2) == "odd name, and a long one.jpg");
  CHECK(index.start_of(1) == 4096);
  CHECK(index.extent(1).header_crc == 14);
  CHECK(dali_text(index) ==
        "v1.2 2\ncls 512 1 s0.cls jpg 1536 2135 s0.jpg\njpg 4608 0 odd_name-0123.jpg\n");
}

TEST_CASE("a damaged index is refused, and a forged one is refused or harmless", "[formats]") {
  const std::string sound(small_index().encoded());
  for (std::size_t at = 0; at < sound.size(); ++at) {
    CHECK_THROWS_AS(Index(sound.substr(0, at)), FormatError);
    for (const int mask : {0x01, 0x80}) {
      std::string bytes = sound;
      bytes[at] = static_cast<char>(bytes[at] ^ mask);
      CHECK_THROWS_AS(Index(bytes), FormatError);

      bytes.resize(bytes.size() - 4);
      put(bytes, crc32c(as_bytes(bytes)));
      std::optional<Index> forged;
      try {
        forged.emplace(bytes);
      } catch (const FormatError&) {
        continue;
      }
      CHECK(dali_text(*forged).starts_with("v1."));  // the sanitizers watch this
    }
  }
}

TEST_CASE("a manifest survives a round trip", "[formats]") {
  CHECK((parse_manifest(encode_manifest(small_manifest())) == small_manifest()));
  Manifest other = small_manifest();
  ++other.shards[0].samples;
  const auto files = encode_count_files(small_manifest());
  CHECK(files.size() == 3);
  for (const auto& [name, text] : files) {
    CHECK(is_same_json(" " + text, text));
    CHECK_FALSE(is_same_json(encode_count_files(other).at(name), text));
  }
}

TEST_CASE("a manifest cannot lead outside its folder or contradict itself", "[formats]") {
  const std::string text = encode_manifest(small_manifest());
  for (const char* name :
       {"../x.tar", "/x.tar", "a/x.tar", ".x.tar", "x\\u0000.tar", "notes.txt", "val-000000.tar"}) {
    CHECK_THROWS_AS(parse_manifest(replaced(text, "train-000000.tar", name)), FormatError);
  }
  CHECK_THROWS_AS(parse_manifest(replaced(text, "5632", "5633")), FormatError);
  CHECK_THROWS_AS(parse_manifest(replaced(text, "5632", "-1")), FormatError);
  CHECK_THROWS_AS(parse_manifest(replaced(text, "cat", "cau")), FormatError);
  CHECK_THROWS_AS(parse_manifest(std::string(1'000'000, '[')), FormatError);
  CHECK_THROWS_AS(parse_manifest(replaced(text, "version\": 1", "version\": 2")), VersionError);
  CHECK(is_foreign_manifest(R"({"name": "mine", "shards": []})"));
  CHECK_FALSE(is_foreign_manifest(replaced(text, "format_version", "format_versioo")));
  CHECK_FALSE(is_foreign_manifest(""));
}

}  // namespace
}  // namespace shard::test
