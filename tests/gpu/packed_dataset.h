// PackedDataset: a small dataset of JPEGs in a temporary folder, for the GPU tests.
#pragma once

#include <shard/replay.h>

#include "support/files.h"

namespace shard::test {

/// A baseline JPEG of noise.
std::string make_jpeg(std::uint32_t width, std::uint32_t height);
/// One of tests/data/images, which the GPU bundle has beside its programs.
std::string test_image(std::string_view name);

/// `count` JPEGs, 64 pixels high and 100 to 99 + `count` wide.
Tree make_jpegs(std::uint32_t count);

/// The images are packed without validation. `a.depth.jpg` belongs to the sample `a`.
class PackedDataset {
 public:
  explicit PackedDataset(const Tree& files, std::uint64_t shards = 1);

  /// Options for the GPU, with rings so small that they wrap often within a shard.
  [[nodiscard]] ReplayOptions options(Decode decode = Decode::none) const;
  [[nodiscard]] Path shard(std::uint64_t number) const;
  /// Changes the first occurrence of `text` in the first shard.
  void damage(std::string_view text) const;

 private:
  TempFolder folder_;
};

std::vector<std::string> codes_of(const ReplayResult& result);
const Stage& stage_of(const ReplayResult& result, std::string_view name);

}  // namespace shard::test
