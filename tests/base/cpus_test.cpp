// Reading CPU quotas from cgroups.
#include "base/threads/cpus.h"

#include "base/memory/buffer.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

unsigned quota_with(const Tree& files) {
  const TempFolder root;
  save(root.path(), files);
  return cgroup_cpu_quota(root.path()).value_or(0);
}

TEST_CASE("the tightest cgroup quota counts, rounded up", "[base]") {
  CHECK(quota_with({{"proc/self/cgroup", "0::/pod/job\n"},
                    {"sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"},
                    {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                    {"sys/fs/cgroup/cpu.max", "800000 100000\n"}}) == 3);
  CHECK(quota_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/not-mounted\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}) == 1);
  CHECK(quota_with({{"proc/self/cgroup", "1:cpu:/\n0::/\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}) == 0);
  CHECK(quota_with({}) == 0);
}

TEST_CASE("a NUMA node's CPUs are read from the kernel's list, and an absent node is no harm",
          "[replay]") {
  CHECK(parse_cpu_list("0-2,8,10-11\n") == std::vector<unsigned>{0, 1, 2, 8, 10, 11});
  CHECK(parse_cpu_list("").empty());
  CHECK_FALSE(place_on_node(Buffer(page_bytes).span(), 100'000));
}

}  // namespace
}  // namespace shard::test
