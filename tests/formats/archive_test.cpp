// Tests of the zip directory past 4 GiB, and of the Deflate64 decoder on damaged input.
#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "formats/archive/zip.h"
#include "formats/compress/deflate64.h"
#include "formats/compress/frames.h"
#include "support/catch.h"

namespace shard::test {
namespace {

TEST_CASE("the offsets of a large zip without zip64 are unwrapped", "[formats]") {
  constexpr std::uint64_t step = 3'000'000'000;
  const std::vector<std::uint64_t> offsets{0, step, 2 * step, 3 * step};
  std::string tail;
  for (const std::uint64_t offset : offsets) {
    tail += "PK\1\2" + std::string(38, '\0');
    put(tail, static_cast<std::uint32_t>(offset));
  }
  const auto directory_bytes = static_cast<std::uint32_t>(tail.size());
  tail += "PK\5\6" + std::string(6, '\0');
  put<std::uint16_t>(tail, 4);
  put(tail, directory_bytes);
  put(tail, static_cast<std::uint32_t>(4 * step));
  put<std::uint16_t>(tail, 0);
  const auto read = [&](std::uint64_t at, std::size_t count) {
    std::string bytes(std::min<std::uint64_t>(count, (4 * step) - std::min(at, 4 * step)), 'x');
    return bytes + tail.substr(std::max(at, 4 * step) - (4 * step), count - bytes.size());
  };
  std::vector<std::uint64_t> found;
  zip::read_directory(read, (4 * step) + tail.size(),
                      [&](const zip::ZipEntry& entry) { found.push_back(entry.header_offset); });
  CHECK((found == offsets));
}

TEST_CASE("Deflate64 is decoded in pieces of any size, and damage only throws", "[formats]") {
  std::mt19937 rng(1);
  std::string content(3000, ' ');
  for (char& c : content) c = static_cast<char>('a' + (rng() % (1 + (rng() % 20))));
  // Without a match of 258 bytes, Deflate is valid Deflate64.
  std::vector<std::byte> room(max_stored_frame_bytes);
  room.resize(compress_frame(Codec::gzip, 6, as_bytes(content), room).stored_bytes);
  const std::string stored = std::string(as_text(room)) + std::string("\x03\0", 2);
  const auto decoded = [](std::string_view rest, std::size_t step) {
    std::string out;
    const auto read = [&] {
      const std::size_t size = std::min(step, rest.size());
      return as_bytes(std::exchange(rest, rest.substr(size)).substr(0, size));
    };
    inflate64(read, [&](Bytes piece) { out += as_text(piece); });
    return out;
  };
  for (const std::size_t step : {std::size_t{1}, std::size_t{7}, stored.size()})
    REQUIRE((decoded(stored, step) == content));
  for (std::size_t at = 0; at < 200; ++at) {
    CHECK_THROWS_AS(decoded(std::string_view(stored).substr(0, at), 64), FormatError);
    std::string damaged = stored;
    damaged[at] = static_cast<char>(rng());
    try {
      decoded(damaged, 64);
    } catch (const FormatError&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace shard::test
