// Tests the checksum kernel on any device: against the fakes, and on a real GPU if there is one.
#include <algorithm>
#include <random>

#include "base/memory/buffer.h"
#include "formats/common/crc32c.h"
#include "gpu/gpu.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

TEST_CASE("the kernel's checksums are the host's, on every GPU and for ranges of any shape") {
  constexpr std::uint32_t slot_bytes = 256 << 10;
  std::mt19937 rng(1);
  for (const gpu::Gpu& gpu : gpu::find_gpus().gpus) {
    const Buffer ring(std::size_t{2} * slot_bytes);
    const auto link = gpu::make_link(gpu, 2, slot_bytes, ring.span());
    for (std::size_t round = 0; round < 12; ++round) {
      const std::span slot = ring.span().subspan(round % 2 * slot_bytes, slot_bytes);
      std::ranges::copy(as_bytes(noise(slot_bytes, round)), slot.begin());
      std::vector<gpu::ChecksumRange> ranges(round * round);
      std::vector<std::uint32_t> expected;
      for (auto& [offset, size] : ranges) {
        size =
            1 + static_cast<std::uint32_t>(rng() % (gpu::ChecksumRange::max_bytes >> (rng() % 12)));
        offset =
            static_cast<std::uint32_t>(rng() % (slot_bytes - size)) & (round % 3 == 0 ? ~0U : ~15U);
        expected.push_back(crc32c(slot.subspan(offset, size)));
      }
      link->send(round % 2, slot, ranges);
      REQUIRE(std::ranges::equal(link->receive(round % 2), expected));
    }
  }
}

}  // namespace
}  // namespace shard::test
