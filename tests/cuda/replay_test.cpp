#include <shard/pack.h>
#include <shard/replay.h>

#include <algorithm>

#include "cuda/gpu.h"
#include "formats/common/crc32c.h"
#include "stand_in.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

constexpr std::size_t block_bytes = 1 << 20;
/// Gives each of two lanes a ring of four blocks, which one shard goes round twice.
constexpr std::uint64_t small_memory = 32 << 20;

class Shards {
 public:
  Shards(std::size_t count, std::size_t bytes_each) {
    for (std::size_t i = 0; i < count; ++i) {
      save(folder_ / "in" / (std::to_string(i) + ".bin"), noise(bytes_each, i));
    }
    pack({.sources = {folder_ / "in"}, .output = folder_ / "ds"});
  }

  [[nodiscard]] ReplayOptions options(Device device) const {
    return {.inputs = {folder_ / "ds"}, .device = device};
  }

  [[nodiscard]] std::vector<std::uint32_t> block_checksums() const {
    std::vector<std::uint32_t> checksums;
    for (const auto& [name, content] : slurp_tree(folder_ / "ds")) {
      for (std::size_t at = 0; name.ends_with(".tar") && at < content.size(); at += block_bytes) {
        checksums.push_back(crc32c(as_bytes(std::string_view(content).substr(at, block_bytes))));
      }
    }
    return checksums;
  }

 private:
  TempFolder folder_;
};

void require_proper_use() {
  const StandInReport report = stand_in_report();
  for (const std::string& complaint : report.complaints) FAIL(complaint);
  REQUIRE(report.live_resources == 0);
}

TEST_CASE("every block reaches the GPU, though each copy comes as late as it may") {
  const Shards shards(3, 9 * block_bytes);
  for (const bool warm : {false, true}) {
    reset_stand_in();
    ReplayOptions options = shards.options(Device::automatic);
    options.warm = warm;
    const ReplayResult result = replay(options, {.threads = 2, .memory_bytes = small_memory});
    require_proper_use();
    CHECK(std::ranges::is_permutation(stand_in_report().arrived, shards.block_checksums()));
    CHECK(result.device == Device::cuda);
    CHECK(result.samples == 3);
    CHECK(result.stages.back().measured);
  }
}

TEST_CASE("a failure of any one call is an error, and leaves nothing running or held") {
  const Shards shards(1, 2 * block_bytes);
  const auto run = [&] { replay(shards.options(Device::cuda), {.memory_bytes = small_memory}); };
  reset_stand_in();
  run();
  const std::size_t calls = stand_in_report().calls;
  REQUIRE(calls > 15);
  for (std::size_t call = 1; call <= calls; ++call) {
    CAPTURE(call);
    reset_stand_in({.failing_call = call});
    const std::string message = error_of(run).value().what();
    CHECK(message.find("injected failure") != std::string::npos);
    require_proper_use();
  }
}

TEST_CASE("without a driver or a device, the GPU stage is reported as not measured") {
  const Shards shards(1, 100);
  const bool has_driver = GENERATE(false, true);
  reset_stand_in({.driver_version = has_driver ? 13000 : 0, .devices = 0});
  const ReplayResult result = replay(shards.options(Device::automatic));
  CHECK(result.device == Device::host);
  CHECK_FALSE(result.stages.back().measured);
  CHECK(result.stages.back().detail ==
        (has_driver ? "CUDA reports: no device" : "no NVIDIA driver is loaded"));
  CHECK_THROWS_AS(replay(shards.options(Device::cuda)), Error);
}

TEST_CASE("the stand-in rejects memory that is not pinned") {
  reset_stand_in();
  const BlockRing ring(1, page_bytes);
  const std::string elsewhere(100, 'x');
  CHECK_THROWS_AS(make_uploader(ring)->upload({as_bytes(elsewhere), 0}), Error);
  CHECK(stand_in_report().complaints.contains("copy from unpinned memory"));
}

}  // namespace
}  // namespace shard::test
