// Implements the GPU tests' dataset: encodes JPEGs of noise, and packs them.
#include "packed_dataset.h"

#include <shard/pack.h>

#include <algorithm>

#include "dataset/dataset_files.h"
#include "media/image/encoders.h"

namespace shard::test {

std::string make_jpeg(std::uint32_t width, std::uint32_t height) {
  image::Planes planes;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const image::Plane& plane = planes.emplace_back(width, height);
    const std::string samples = noise(plane.stride() * height, seed + width);
    std::memcpy(plane.row(0), samples.data(), samples.size());
  }
  return image::encode_jpeg(planes, 50, {});
}

std::string test_image(std::string_view name) {
  const char* folder = std::getenv("SHARD_TEST_IMAGES");
  return slurp(Path(folder != nullptr ? folder : SHARD_TEST_DATA "/images") / name);
}

Tree make_jpegs(std::uint32_t count) {
  Tree files;
  for (std::uint32_t i = 0; i < count; ++i)
    files[std::to_string(i) + ".jpg"] = make_jpeg(100 + i, 64);
  return files;
}

PackedDataset::PackedDataset(const Tree& files, std::uint64_t shards) {
  save(folder_ / "in", files);
  pack({.sources = {folder_ / "in"},
        .output = folder_ / "ds",
        .compound_fields = {"depth.jpg"},
        .images = {.mode = ImageMode::trust},
        .shards = shards});
}

ReplayOptions PackedDataset::options(Decode decode) const {
  return {.inputs = {folder_ / "ds"},
          .device = Device::cuda,
          .decode = decode,
          .block_bytes = 64 << 10,
          .depth = 3};
}

Path PackedDataset::shard(std::uint64_t number) const {
  return folder_ / "ds" / shard_name("train", number);
}

void PackedDataset::damage(std::string_view text) const {
  std::string bytes = slurp(shard(0));
  bytes.at(bytes.find(text)) ^= 1;
  save(shard(0), bytes);
}

std::vector<std::string> codes_of(const ReplayResult& result) {
  std::vector<std::string> codes;
  codes.reserve(result.findings.counts.size());
  for (const FindingCount& group : result.findings.counts) codes.push_back(group.code);
  return codes;
}

const Stage& stage_of(const ReplayResult& result, std::string_view name) {
  return *std::ranges::find(result.stages, name, &Stage::name);
}

}  // namespace shard::test
