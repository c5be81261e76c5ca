// FindingLog: which findings it keeps.
#include "base/finding_log.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "support/catch.h"

namespace shard::test {
namespace {

TEST_CASE("the findings that are kept do not depend on their order of arrival", "[base]") {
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

}  // namespace
}  // namespace shard::test
