// Runs each kernel's real body on the CPU, in both orders of its threads.
#include <algorithm>
#include <random>

#include "base/memory/buffer.h"
#include "fake/fake_control.h"
#include "formats/common/crc32c_kernels.h"
#include "gpu/gpu.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

/// How many of the checksums differ from ISA-L's, for ranges of every small size and some others.
std::size_t count_wrong_checksums(const FakeSetup& setup) {
  constexpr std::uint32_t most = gpu::ChecksumRange::max_bytes;
  std::vector<gpu::ChecksumRange> ranges;
  for (std::uint32_t size = 0; size <= 1100; ++size) ranges.push_back({512, size});
  for (std::uint32_t less = 0; less < 20; ++less) ranges.push_back({less, most - less});
  std::mt19937 rng(7);
  std::uniform_int_distribution<std::uint32_t> any(0, most);
  for (int i = 0; i < 200; ++i) ranges.push_back({any(rng) & ~15U, any(rng)});

  reset_fake(setup);
  const Buffer slot(1 << 20);
  const auto link = gpu::make_link({}, 1, slot.size(), slot.span());
  std::ranges::copy(as_bytes(noise(std::size_t{2} * most, 1)), slot.data());
  link->send(0, slot.span(), ranges);
  std::size_t wrong = 0;
  for (std::size_t i = 0; const std::uint32_t checksum : link->receive(0)) {
    const auto [offset, size] = ranges.at(i++);
    if (checksum != ~crc_kernels::update_by_isal(~0U, slot.span().subspan(offset, size))) ++wrong;
  }
  CHECK(fake_report().complaints.empty());
  return wrong;
}

TEST_CASE("the checksum kernel agrees with ISA-L, and would not without its barrier") {
  const bool is_reversed = GENERATE(false, true);
  CHECK(count_wrong_checksums({.reverses_threads = is_reversed}) == 0);
  // Every block's first warp reads tables that are still poison.
  CHECK(count_wrong_checksums({.ignored_call = "__syncthreads", .reverses_threads = is_reversed}) >
        160);
}

}  // namespace
}  // namespace shard::test
