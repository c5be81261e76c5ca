#include <cstdio>

#include "stand_in/stand_in.h"
#include "support/catch_session.h"

/// The tests that hold on any device know nothing of the stand-in, so it is asked after them.
int main(int argc, char** argv) {
  shard::test::reset_stand_in({.devices = 2});
  const int code = shard::test::run_tests(argc, argv);
  const shard::test::StandInReport report = shard::test::stand_in_report();
  for (const std::string& complaint : report.complaints)
    std::printf("misuse: %s\n", complaint.c_str());
  if (report.live_resources > 0) std::printf("never released: %zu\n", report.live_resources);
  return code != 0 || !report.complaints.empty() || report.live_resources > 0 ? 1 : 0;
}
