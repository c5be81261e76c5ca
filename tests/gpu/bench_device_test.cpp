// Tests shardbench on any device: against the fakes, and on a real GPU if there is one.
#include <algorithm>

#include "packed_dataset.h"
#include "support/catch.h"

namespace shard::test {
namespace {

using Codes = std::vector<std::string>;

TEST_CASE("members of any size are proven on the GPU, with an index and without") {
  Tree files = make_tree(200, 3000);
  files["large.bin"] = noise(700'000, 1);
  const PackedDataset packed(files, 2);
  for (const bool indexed : {true, false}) {
    if (!indexed) std::filesystem::remove_all(packed.shard(0).parent_path() / ".shardpack");
    for (const bool warm : {false, true}) {
      ReplayOptions options = packed.options();
      options.warm = warm;
      const ReplayResult result = replay(options, {.threads = 2});
      CHECK(result.verdict == Verdict::measured);
      CHECK(result.device == Device::cuda);
      CHECK(result.samples == 201);
      CHECK(result.shards_covered == 2);
    }
  }
}

TEST_CASE("damage in a file is not blamed on the GPU") {
  const PackedDataset packed({{"a.txt", "first"}, {"b.txt", "second"}, {"c.txt", "third"}});
  packed.damage("second");
  const ReplayResult result = replay(packed.options());
  CHECK(codes_of(result) == Codes{"checksum_mismatch"});
  CHECK(result.samples == 2);
  CHECK(result.corrupt_samples == 1);
}

TEST_CASE("pixels decoded on the CPU reach the GPU, however many blocks they fill") {
  const PackedDataset packed({{"a.jpg", make_jpeg(1200, 900)},
                              {"a.txt", "12"},
                              {"b.jpg", make_jpeg(8, 8)},
                              {"b.txt", ""}});
  const ReplayResult result = replay(packed.options(Decode::cpu));
  CHECK(result.verdict == Verdict::measured);
  CHECK(result.samples == 2);
  CHECK(result.sample_bytes == ((3 * 1200 * 900) + 2 + (3 * 8 * 8)) / 2.0);
}

TEST_CASE("emulated accelerators are fed through the GPU") {
  const PackedDataset packed(make_jpegs(24), 2);
  ReplayOptions options = packed.options(GENERATE(Decode::none, Decode::cpu));
  options.demand = {.batch = 2, .step_seconds = 0.02};
  options.duration_seconds = 0.5;
  const ReplayResult result = replay(options);
  CHECK(result.findings.counts.empty());
  CHECK(result.emulation->steps > 0);
  CHECK(stage_of(result, "gpu_copy").supply->bytes_per_second > 0);
}

#ifdef SHARD_HAS_NVJPEG
TEST_CASE("nvJPEG takes plain JPEGs, and libjpeg decodes or condemns the rest", "[nvjpeg]") {
  Tree files = make_jpegs(20);
  for (const char* name : {"odd_cmyk.jpg", "odd_really_png.jpg", "bad_truncated_baseline_50.jpg",
                           "bad_zero_middle.jpg"}) {
    files[name] = test_image(name);
  }
  const PackedDataset packed(files);
  ReplayOptions options = packed.options(Decode::gpu);
  if (GENERATE(false, true)) options.crop = 32;
  const ReplayResult result = replay(options);
  CHECK(result.decode == Decode::gpu);
  CHECK(result.samples == 22);
  CHECK(result.corrupt_samples == 2);
  // The CPU may take any of the others too, before nvJPEG has seen them.
  const std::string& detail = stage_of(result, "decode").detail;
  CAPTURE(detail);
  CHECK(detail.find(", by nvJPEG") != std::string::npos);
  CHECK(detail.ends_with(" of 24 images"));
}

TEST_CASE("nvJPEG decodes every plain JPEG that it sees before the CPU does", "[nvjpeg]") {
  // Four samples are one task, which offers them to nvJPEG first.
  const ReplayResult result = replay(PackedDataset(make_jpegs(4)).options(Decode::gpu));
  const std::string& detail = stage_of(result, "decode").detail;
  CAPTURE(detail);
  CHECK(detail.ends_with("The CPU decoded 0 of 4 images"));
  CHECK(result.doubts.empty());
}
#endif

#ifdef SHARD_HAS_CUFILE
TEST_CASE("what cuFile reads is proven on the GPU, and damage is named", "[cufile]") {
  Tree files = make_tree(100, 3000);
  files["large.bin"] = noise(300'000, 1) + "needle";
  const PackedDataset packed(files);
  ReplayOptions options = packed.options();
  options.gds = true;
  const ReplayResult intact = replay(options);
  CHECK(intact.verdict == Verdict::measured);
  CHECK(intact.samples == 101);

  packed.damage("needle");
  const ReplayResult damaged = replay(options);
  CHECK(damaged.samples == 100);
  CHECK(damaged.corrupt_samples == 1);
  REQUIRE(codes_of(damaged) == Codes{"checksum_mismatch"});
  CHECK(damaged.findings.listed[0].where.key == "large");

  std::filesystem::resize_file(packed.shard(0), 8192);
  CHECK(std::ranges::count(codes_of(replay(options)), "truncated") == 1);
}
#endif

}  // namespace
}  // namespace shard::test
