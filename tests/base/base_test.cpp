#include <algorithm>
#include <numeric>
#include <random>

#include "base/finding_log.h"
#include "base/format.h"
#include "base/threads/cpus.h"
#include "base/threads/job.h"
#include "base/threads/thread_pool.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

unsigned quota_with(const Tree& files) {
  const TempFolder root;
  save(root.path(), files);
  return cgroup_cpu_quota(root.path()).value_or(0);
}

TEST_CASE("the tightest cgroup quota counts, rounded up", "[core]") {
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

TEST_CASE("the findings that are kept do not depend on their order of arrival", "[core]") {
  std::vector<std::uint64_t> offsets(100);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::shuffle(offsets.begin(), offsets.end(), std::mt19937(GENERATE(1U, 2U)));
  FindingLog log(2);
  log.add(Severity::note, "aside", {}, "");
  for (const std::uint64_t offset : offsets)
    log.add(Severity::error, "bad", {.offset = offset}, "");

  const Findings findings = log.findings();
  CHECK(findings.count(Severity::error) == 100);
  REQUIRE(findings.listed.size() == 3);
  CHECK(findings.listed[0].where.offset.value() == 0);
  CHECK(findings.listed[1].where.offset.value() == 1);
  CHECK(findings.listed[2].code == "aside");
}

TEST_CASE("a failing lane stops the others, and its error is the one reported", "[core]") {
  const Runtime runtime{.threads = 4};
  Job job(runtime);
  std::atomic<int> started = 0;
  const auto lane = [&] {
    if (started++ == 0) throw Error(ErrorKind::data, {}, "the cause");
    while (true) job.checkpoint();
  };
  CHECK(std::string(error_of([&] { job.run_workers(4, lane); }).value().what()) == "the cause");
}

TEST_CASE("a task pool runs the tasks that its tasks add, and passes on a failure", "[core]") {
  std::atomic<int> leaves = 0;
  ThreadPool pool({.max_threads = 5, .newest_first = true});
  std::function<void(int)> branch = [&](int depth) {
    if (depth == 0) {
      ++leaves;
      return;
    }
    pool.add([&, depth] { branch(depth - 1); });
    pool.add_or_run([&, depth] { branch(depth - 1); });
  };
  branch(10);
  pool.wait();
  CHECK(leaves.load() == 1024);
  pool.add([] { throw std::logic_error("failed"); });
  CHECK_THROWS_AS(pool.wait(), std::logic_error);
}

TEST_CASE("numbers read naturally", "[core]") {
  CHECK(counted(1, "shard") == "1 shard");
  CHECK(counted(1'281'167, "class") == "1,281,167 classes");
  CHECK(byte_size(999.0) == "999 B");
  CHECK(byte_size(999'700.0) == "1.00 MB");
  CHECK(listed({"a", "b", "c"}, 2) == "a, b and 1 more");
}

}  // namespace
}  // namespace shard::test
