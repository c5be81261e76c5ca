// The fast paths for short names: copying them, sharing them in an index, and summing a header.
#include <array>
#include <numeric>

#include "formats/archive/junk.h"
#include "formats/index/builder.h"
#include "formats/tar/header.h"
#include "support/catch.h"

namespace shard::test {
namespace {

TEST_CASE("copy_text copies text of any length, and nothing more", "[formats]") {
  std::string text(40, '\0');
  std::iota(text.begin(), text.end(), 'A');
  std::string reused;
  for (std::size_t length = 0; length <= text.size(); ++length) {
    const std::string part = text.substr(0, length);
    std::string out(length + 2, '.');
    REQUIRE(copy_text(part, &out[1]) == &out.back());
    REQUIRE(out == '.' + part + '.');
    assign_text(reused, part, "/", text.substr(length / 2));
    REQUIRE(reused == part + '/' + text.substr(length / 2));
    assign_text(reused, part);
    REQUIRE(reused == part);
  }
}

TEST_CASE("an index keeps apart short fields that differ in one byte or in length", "[formats]") {
  std::vector<std::string> fields;
  for (std::size_t length = 0; length < 15; ++length) {
    fields.emplace_back(length, '\0');
    for (std::size_t at = 0; at < length; ++at) fields.emplace_back(length, '\0')[at] = '\x80';
  }
  IndexBuilder builder(false);
  for (const char* key : {"first", "second"}) {
    builder.add_sample(key);
    for (const std::string& field : fields) builder.add_member(field, key + field, {});
  }
  const Index index = builder.finish(0, 0);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    REQUIRE(index.field(i) == fields[i]);
    REQUIRE(index.field(fields.size() + i) == fields[i]);
    REQUIRE(index.source(1, fields.size() + i) == "second" + fields[i]);
  }
}

TEST_CASE("our header states the unsigned sum of its bytes", "[formats]") {
  const std::uint64_t size = GENERATE(std::uint64_t{0}, std::uint64_t{4321}, tar::max_ustar_size);
  for (std::size_t length = 1; length <= tar::max_name_bytes; ++length) {
    std::array<std::byte, tar::block_bytes> block{};
    tar::write_header(block.data(), std::string(length, '\xe9'), size);
    std::string text(as_text(block));
    const std::string stated = text.substr(148, 8);
    text.replace(148, 8, 8, ' ');
    unsigned long sum = 0;
    for (const char c : text) sum += static_cast<unsigned char>(c);
    REQUIRE(std::stoul(stated, nullptr, 8) == sum);
    REQUIRE(stated.substr(6) == std::string("\0 ", 2));
  }
}

TEST_CASE("junk is found in any component of a path, and similar names pass", "[formats]") {
  for (const std::string name : {".hg", "Thumbs.DB", "PAXHEADERS.7", "a:Zone.IDENTIFIER", "~$a.csv",
                                 "a_name_of_more_than_thirty_two_bytes@SynoResource"}) {
    CAPTURE(name);
    CHECK((is_junk("d/" + name) && has_junk(name) && has_junk("d/" + name + "/1.jpg")));
    CHECK(!is_junk(name + "/1.jpg"));
  }
  for (const char* path : {"", "/", ".", "d//a", "thumbs.dc", "panda/1.webm", "~/.hgx/1.jpg"})
    CHECK(!has_junk(path));
}

}  // namespace
}  // namespace shard::test
