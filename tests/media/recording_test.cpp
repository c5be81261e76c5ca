// The parts of the audio and video walkers that have a simple definition to compare with.
#include "formats/media/recording.h"

#include "base/rng.h"
#include "formats/media/crc16.h"
#include "io/file.h"
#include "support/catch.h"

namespace shard::recording {
namespace {

TEST_CASE("Crc16Check accepts exactly the bytes that end in their CRC", "[media]") {
  Rng rng{1};
  for (std::size_t size = 0; size < 1500; ++size) {
    std::string bytes;
    unsigned crc = 0;
    while (bytes.size() < size) {
      bytes += static_cast<char>(rng.next());
      crc ^= static_cast<unsigned>(static_cast<unsigned char>(bytes.back())) << 8;
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x18005 : 0);
    }
    const auto matches = [&](std::uint64_t stated) {
      std::string all = bytes;
      put_big_endian(all, static_cast<std::uint16_t>(stated));
      Crc16Check check;
      const std::size_t cut = size % 2 == 0 ? size / 3 : 0;
      check.add(all.substr(0, cut));
      check.add(all.substr(cut));
      return check.matches();
    };
    CHECK(matches(crc));
    CHECK_FALSE(matches(crc ^ (1 + rng.below(0xFFFF))));
    CHECK_FALSE(matches(crc ^ 0x8003));  // the other factor of the polynomial
  }
}

TEST_CASE("a recording's verdict does not depend on its pieces, even if it is damaged", "[media]") {
  const Path folder = Path(SHARD_TEST_DATA) / "media";
  Rng rng{2};
  for (const std::string& name : list_folder(folder)) {
    std::string file = read_file(folder / name, 1 << 20).value();
    for (int round = 0; round < 20 && !file.empty(); ++round) {
      const auto verdict_in = [&](std::size_t piece_bytes) {
        RecordingChecker checker(file.size());
        for (std::size_t at = 0; at < file.size(); at += piece_bytes)
          checker.feed(std::string_view(file).substr(at, piece_bytes));
        const auto& [condition, detail, info] = checker.verdict();
        return std::tuple(condition, detail, info);
      };
      CAPTURE(name, round);
      CHECK((verdict_in(file.size()) == verdict_in(1 + rng.below(700))));
      file[rng.below(round % 2 == 0 ? file.size() : std::min<std::size_t>(file.size(), 900))] =
          static_cast<char>(rng.next());
    }
  }
}

}  // namespace
}  // namespace shard::recording
