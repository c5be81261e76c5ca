// Reading memory limits from cgroups.
#include "base/memory/limit.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

std::uint64_t memory_limit_with(const Tree& files) {
  const TempFolder root;
  save(root.path(), files);
  return memory_limit(root.path()).value_or(0);
}

TEST_CASE("the tightest memory limit of a cgroup and its ancestors counts", "[base]") {
  CHECK(memory_limit_with({{"proc/self/cgroup", "0::/pod/job/step\n"},
                           {"sys/fs/cgroup/pod/job/step/memory.max", "max\n"},
                           {"sys/fs/cgroup/pod/job/memory.max", "3000\n"},
                           {"sys/fs/cgroup/pod/memory.max", "5000\n"},
                           {"sys/fs/cgroup/other/memory.max", "1000\n"}}) == 3000);
  CHECK(memory_limit_with({{"proc/self/cgroup", "0::/\n"},
                           {"sys/fs/cgroup/memory.max", "3000\n"},
                           {"sys/fs/cgroup/memory.high", "2000\n"}}) == 2000);
  CHECK(memory_limit_with(
            {{"proc/self/cgroup", "5:cpu:/other\n4:memory:/job/step\n0::/\n"},
             {"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"},
             {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4000\n"},
             {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000\n"}}) == 4000);
  CHECK(memory_limit_with({{"proc/self/cgroup", "4:memory:/docker/not-mounted\n"},
                           {"sys/fs/cgroup/memory/memory.limit_in_bytes", "6000\n"}}) == 6000);
}

TEST_CASE("a cgroup without a memory limit gives none", "[base]") {
  CHECK(memory_limit_with(
            {{"proc/self/cgroup", "4:memory:/\n0::/\n"},
             {"sys/fs/cgroup/memory.max", "max\n"},
             {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"}}) == 0);
  CHECK(memory_limit_with({}) == 0);
}

}  // namespace
}  // namespace shard::test
