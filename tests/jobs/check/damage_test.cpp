// Damages one small shard in many ways, with an index, with only a manifest, and with neither.
#include <shard/check.h>
#include <shard/pack.h>
#include <shard/replay.h>

#include <algorithm>

#include "formats/tar/header.h"
#include "reader/locate/patterns.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

enum class OnRecord : std::uint8_t { index, manifest, nothing };

struct ByteRegion {
  std::string what;
  std::string key;
  std::size_t begin = 0;
  std::size_t end = 0;
};

class SmallDataset {
 public:
  explicit SmallDataset(OnRecord record) {
    std::size_t samples = 0;
    for (const std::size_t size : {0U, 1U, 511U, 512U, 513U, 1400U}) {
      const std::string stem = "s" + std::to_string(samples++);
      save(folder_ / "in",
           Tree{{stem + ".bin", noise(size, size)}, {stem + ".txt", size == 1 ? "" : stem}});
    }
    pack({.sources = {folder_ / "in"}, .output = folder_ / "ds", .shards = 1});
    intact = slurp(shard_);
    Dataset(folder_ / "ds").for_each([&](const Sample& sample) {
      for (const Member& member : sample.members) {
        const std::size_t end = member.offset + member.size;
        regions.push_back({"header", sample.key, member.offset - 512, member.offset});
        regions.push_back({"payload", sample.key, member.offset, end});
        regions.push_back({"padding", sample.key, end, tar::padded(end)});
      }
    });
    regions.push_back({"trailer", "", intact.size() - 1024, intact.size()});
    std::erase_if(regions, [](const ByteRegion& region) { return region.begin == region.end; });
    if (record != OnRecord::index) std::filesystem::remove_all(folder_ / "ds/.shardpack");
    if (record == OnRecord::nothing) remove_file(folder_ / "ds/manifest.json");
  }

  /// The errors found once the shard holds `bytes`.
  [[nodiscard]] std::vector<Finding> errors(const std::string& bytes) const {
    save(shard_, bytes);
    std::vector<Finding> found =
        check({.inputs = {folder_ / "ds"}},
              {.threads = 1, .io = IoEngine::threads, .memory_bytes = 32 << 20})
            .findings.listed;
    std::erase_if(found,
                  [](const Finding& finding) { return finding.severity != Severity::error; });
    return found;
  }

  [[nodiscard]] ReplayResult replayed(const std::string& bytes) const {
    save(shard_, bytes);
    return replay({.inputs = {folder_ / "ds"}, .device = Device::host});
  }

  [[nodiscard]] std::string flipped(std::size_t at) const {
    std::string bytes = intact;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << (at % 8)));
    return bytes;
  }

  std::string intact;
  std::vector<ByteRegion> regions;

 private:
  TempFolder folder_;
  Path shard_ = folder_ / "ds/train-000000.tar";
};

TEST_CASE("a shard cut at any block, or within one, is reported as cut there", "[check]") {
  const SmallDataset dataset(GENERATE(OnRecord::index, OnRecord::manifest, OnRecord::nothing));
  CHECK(dataset.errors(dataset.intact).empty());
  for (std::size_t size = 0; size < dataset.intact.size(); size += 256) {
    CAPTURE(size);
    const std::vector<Finding> errors = dataset.errors(dataset.intact.substr(0, size));
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].code == "truncated");
    CHECK(errors[0].where.shard == "train-000000.tar");
    CHECK(errors[0].where.offset.value() == size);
  }
}

TEST_CASE("a flipped bit in any region is caught, and an index names its sample", "[check]") {
  const OnRecord record = GENERATE(OnRecord::index, OnRecord::manifest, OnRecord::nothing);
  const SmallDataset dataset(record);
  for (const ByteRegion& region : dataset.regions) {
    if (record == OnRecord::nothing && region.what == "payload") continue;  // as the report admits
    for (const std::size_t at : {region.begin, (region.begin + region.end) / 2, region.end - 1}) {
      CAPTURE(record, region.what, at);
      const std::vector<Finding> errors = dataset.errors(dataset.flipped(at));
      REQUIRE_FALSE(errors.empty());
      if (record != OnRecord::index) continue;
      REQUIRE(errors.size() == 1);
      CHECK(errors[0].where.key == region.key);
      CHECK(errors[0].where.offset.value() >= region.begin);
      CHECK(errors[0].where.offset.value() <= at);
    }
  }
}

TEST_CASE("an index catches the header damage that tar's own checksum lets through", "[check]") {
  const SmallDataset dataset(OnRecord::index);
  std::string bytes = dataset.intact;
  bytes[155] = '\0';  // the space that ends the checksum field
  const std::vector<Finding> errors = dataset.errors(bytes);
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].code == "bad_header");
}

TEST_CASE("a zeroed tail is one finding, from whichever block it starts", "[check]") {
  const OnRecord record = GENERATE(OnRecord::index, OnRecord::manifest, OnRecord::nothing);
  const SmallDataset dataset(record);
  REQUIRE(dataset.intact.size() % 2048 != 0);  // or zeros could pass for the padding of a record
  const auto last_header = std::ranges::find(dataset.regions.rbegin(), dataset.regions.rend(),
                                             "header", &ByteRegion::what);
  for (std::size_t at = 0; at <= last_header->begin; at += 512) {
    CAPTURE(record, at);
    std::string bytes = dataset.intact.substr(0, at);
    bytes.resize(dataset.intact.size());
    const std::vector<Finding> errors = dataset.errors(bytes);

    REQUIRE(errors.size() == 1);
    CHECK(errors[0].code == "zeroed_tail");
  }
}

TEST_CASE("checking goes on after each damaged sample, and a replay counts them", "[check]") {
  const SmallDataset dataset(OnRecord::index);
  std::string bytes = dataset.flipped(3);
  bytes[dataset.regions[dataset.regions.size() / 2].begin] ^= 1;
  bytes.resize(bytes.size() - 1024 - 1);
  CHECK(dataset.errors(bytes).size() == 3);
  const ReplayResult result = dataset.replayed(bytes);
  CHECK(result.samples == 3);
  CHECK(result.corrupt_samples == 3);
}

TEST_CASE("without an index, a replay vouches for no sample of a damaged shard", "[check]") {
  const SmallDataset dataset(OnRecord::manifest);
  const ReplayResult result = dataset.replayed(dataset.flipped(512));
  CHECK(result.samples == 0);
  CHECK(result.corrupt_samples == 6);
}

TEST_CASE("concatenated tars are found with or without a record", "[check]") {
  const SmallDataset dataset(GENERATE(OnRecord::index, OnRecord::manifest, OnRecord::nothing));
  const std::vector<Finding> errors =
      dataset.errors(dataset.intact + tar_member("more.txt", "x") + std::string(1024, '\0'));
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].code == "concatenated");
}

TEST_CASE("brace patterns expand as in webdataset", "[check]") {
  using Names = std::vector<std::string>;
  CHECK(expand_braces("a-{008..010}.tar") == Names{"a-008.tar", "a-009.tar", "a-010.tar"});
  CHECK(expand_braces("{x,y{9..10}}-{0,1}") ==
        Names{"x-0", "x-1", "y9-0", "y9-1", "y10-0", "y10-1"});
  CHECK(expand_braces("a{b}{::c{,d}") == Names{"a{b}{", "c", "cd"});
  CHECK_THROWS_AS(expand_braces("{0..4000000000}"), Error);
  CHECK_THROWS_AS(expand_braces("{0..2000}{0..2000}"), Error);
  CHECK_THROWS_AS(expand_braces(std::string(100'000, '{')), Error);
}

}  // namespace
}  // namespace shard::test
