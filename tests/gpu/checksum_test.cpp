// Tests the checksum kernel's arithmetic on the CPU, against the host's CRC32C.
#include <algorithm>
#include <random>

#include "base/memory/buffer.h"
#include "base/threads/cpus.h"
#include "formats/common/crc32c_kernels.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/kernel_on_cpu.h"

namespace shard::test {
namespace {

TEST_CASE("the kernel's arithmetic agrees with ISA-L over its own grid", "[replay]") {
  const Buffer slot(std::size_t{3} * gpu::ChecksumRange::max_bytes);
  std::ranges::copy(as_bytes(noise(slot.size(), 1)), slot.data());
  std::vector<gpu::ChecksumRange> ranges;
  for (std::uint32_t size = 0; size <= 1100; ++size) ranges.push_back({512, size});
  for (std::uint32_t less = 0; less < 20; ++less)
    ranges.push_back({less, gpu::ChecksumRange::max_bytes - less});
  std::mt19937 rng(7);
  std::uniform_int_distribution<std::uint32_t> any(0, gpu::ChecksumRange::max_bytes);
  for (int i = 0; i < 200; ++i) ranges.push_back({any(rng) & ~15U, any(rng)});

  const std::vector<std::uint32_t> checksums = run_kernel_on_cpu(
      gpu::make_checksum_tables(), reinterpret_cast<const std::uint8_t*>(slot.data()), ranges);
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const auto [offset, size] = ranges[i];
    REQUIRE(checksums[i] == ~crc_kernels::update_by_isal(~0U, slot.span().subspan(offset, size)));
  }
}

TEST_CASE("a NUMA node's CPUs are read from the kernel's list, and an absent node is no harm",
          "[replay]") {
  CHECK(parse_cpu_list("0-2,8,10-11\n") == std::vector<unsigned>{0, 1, 2, 8, 10, 11});
  CHECK(parse_cpu_list("").empty());
  CHECK_FALSE(place_on_node(Buffer(page_bytes).span(), 100'000));
}

}  // namespace
}  // namespace shard::test
