// Tests shardbench's `--decode gpu` against the fake nvJPEG.
#include "bench_fakes.h"

#ifdef SHARD_HAS_NVJPEG
namespace shard::test {
namespace {

const std::string& decode_detail(const ReplayResult& result) {
  return stage_of(result, "decode").detail;
}

/// Four samples are one task, so no thread can take an image before nvJPEG has seen it.
Tree one_progressive_in_four() {
  Tree files = make_jpegs(3);
  files["progressive.jpg"] = test_image("ok_progressive.jpg");
  return files;
}

TEST_CASE("with JPEG units, the run stands for the Loader's default on a GPU") {
  const PackedDataset packed(one_progressive_in_four());
  ReplayOptions options = packed.options(Decode::gpu);
  options.crop = 32;
  const ReplayResult result = replay_on({}, options, 9);
  CHECK(decode_detail(result).starts_with(
      "to random crops of 32 x 32, by nvJPEG on the hardware decoder ("));
  CHECK(decode_detail(result).ends_with("The CPU decoded 1 of 4 images"));
  CHECK(result.loader_call.ends_with(
      R"(RandomResizedCrop(32, flip=True), device="cuda", threads=9, prefetch=2))"));
  CHECK(result.crop == 32);
  CHECK(result.samples == 4);
  CHECK(result.doubts.empty());
  CHECK(result.loader_notes.empty());
  CHECK(stage_of(result, "gpu_copy").detail.ends_with("except for the images"));
  CHECK(fake_report().decoded_images == 3);
  CHECK(fake_report().calls_by_name.at("launch_crops") == 1);
}

TEST_CASE("without JPEG units, nvJPEG's kernels decode, and the call and the report say so") {
  const PackedDataset packed(one_progressive_in_four());
  const ReplayResult result = replay_on({.jpeg_hardware = false}, packed.options(Decode::gpu));
  CHECK(decode_detail(result).starts_with(
      "to full-size RGB, by nvJPEG's kernels, because the hardware decoder is not used: nvJPEG "
      "refused it with status 7"));
  CHECK(decode_detail(result).ends_with("The CPU decoded 0 of 4 images"));
  CHECK(mentions({result.loader_call}, R"(FullSize(), device="cuda", gpu_decode=1.0,)"));
  CHECK(mentions(result.loader_notes, "take GPU time from the model"));
  CHECK(result.doubts.empty());
  CHECK(fake_report().decoded_images == 4);
}

TEST_CASE("an nvJPEG that cannot start is a doubt with a demand, and an error without") {
  const PackedDataset packed(make_jpegs(2));
  const FakeSetup setup{.failing_function = "nvjpegCreateEx"};
  const ReplayResult result = replay_on(setup, with_demand(packed.options(Decode::gpu), 1));
  CHECK(result.decode == Decode::none);
  CHECK(mentions(result.doubts, "could not be measured: nvJPEG could not start"));
  reset_fake(setup);
  CHECK_THROWS_AS(replay(packed.options(Decode::gpu)), Error);
}

TEST_CASE("a batch that nvJPEG fails loses no sample, and is a doubt") {
  const PackedDataset packed(make_jpegs(3));
  const ReplayResult result = replay_on({.failing_batch = 1}, packed.options(Decode::gpu));
  CHECK(result.samples == 3);
  CHECK(mentions(result.doubts, "less than half of the images"));
  CHECK(mentions(result.doubts, "last failure was: status 6"));
  CHECK(mentions({decode_detail(result)}, "nvJPEG failed on 3"));
}

TEST_CASE("images that nvJPEG cannot take are a doubt once they are the majority") {
  Tree files = make_jpegs(1);
  files["a.png"] = files["b.png"] = test_image("odd_really_png.jpg");
  const PackedDataset packed(files);
  const ReplayResult result =
      replay_on({.jpeg_hardware = GENERATE(true, false)}, packed.options(Decode::gpu));
  CHECK(result.samples == 3);
  CHECK(mentions(result.doubts, "Pack again with --images encode"));
}

TEST_CASE("a sample may have no image or several, and only its main image goes to nvJPEG") {
  const std::string main = make_jpeg(40, 30);
  const PackedDataset packed({{"a.depth.jpg", make_jpeg(8, 8)},
                              {"a.jpg", main},
                              {"b.txt", "no image"},
                              {"c.txt", "none"},
                              {"d.txt", ""}});
  const ReplayResult result =
      replay_on({.jpeg_hardware = GENERATE(true, false)}, packed.options(Decode::gpu));
  CHECK(result.samples == 4);
  CHECK(result.findings.counts.empty());
  CHECK(result.doubts.empty());
  CHECK(decode_detail(result).ends_with("The CPU decoded 1 of 2 images"));
  CHECK(mentions({result.loader_call}, R"(image_field="jpg")"));
  CHECK(mentions(result.loader_notes, "some samples have no image"));
  // All but the main image is checksummed on the GPU. nvJPEG copies that one as a file.
  constexpr std::size_t others = (3 * 8 * 8) + 8 + 4;
  CHECK(fake_report().checksummed_bytes.at(0) == others);
  CHECK(result.sample_bytes == static_cast<double>(others + main.size()) / 4);
}

TEST_CASE("the findings are those of decoding on the CPU, with an index and without") {
  Tree files = make_jpegs(6);
  files["0.depth.jpg"] = files["cut.jpg"] = test_image("bad_truncated_baseline_50.jpg");
  files["1.txt"] = "needle";
  const PackedDataset packed(files);
  const bool is_indexed = GENERATE(true, false);
  if (is_indexed) {
    packed.damage("needle");
  } else {
    std::filesystem::remove_all(packed.shard(0).parent_path() / ".shardpack");
  }
  ReplayOptions options = packed.options(Decode::cpu);
  if (GENERATE(true, false)) options.crop = 16;
  const ReplayResult on_cpu = replay_on({}, options);
  options.decode = Decode::gpu;
  const ReplayResult on_gpu = replay_on({}, options);
  CHECK(on_gpu.verdict == Verdict::fail);
  CHECK(on_gpu.samples == (is_indexed ? 4 : 5));
  CHECK(on_gpu.raw_samples == 7);
  CHECK(on_gpu.corrupt_samples == on_cpu.corrupt_samples);
  CHECK(codes_of(on_gpu) == codes_of(on_cpu));
}

TEST_CASE("all runs share one decoder on each GPU, and a rank without a GPU uses the CPU") {
  const PackedDataset packed(make_jpegs(12), 3);
  ReplayOptions options = packed.options(Decode::gpu);
  options.crop = 16;
  CHECK(replay_on({.devices = 2}, options).samples == 12);
  const std::size_t handles = fake_report().calls_by_name.at("nvjpegCreateEx");

  const ReplayResult result = replay_on({.devices = 2}, with_demand(options, 3));
  CHECK(fake_report().calls_by_name.at("nvjpegCreateEx") == handles);
  CHECK(result.emulation->steps > 0);
  CHECK(stage_of(result, "decode").supply->samples_per_second > 0);
  CHECK(mentions(result.doubts, "only 2 of the 3 GPUs"));
  CHECK_FALSE(mentions(result.doubts, "nvJPEG"));
}

TEST_CASE("no thread spins while batches are decoded") {
  const PackedDataset packed(make_jpegs(4));
  ReplayOptions options = packed.options(Decode::gpu);
  replay_on({}, options);
  const std::size_t at_the_end = fake_report().calls_by_name.at("cudaStreamSynchronize");
  options.repeats = 5;
  CHECK(replay_on({}, options).samples == 20);
  CHECK(fake_report().calls_by_name.at("cudaStreamSynchronize") == at_the_end);
}

}  // namespace
}  // namespace shard::test
#endif
