// main() of the GPU tests that run against the fakes.
#include <cstdio>

#include "fake/fake_control.h"
#include "support/catch_session.h"

/// The device tests know nothing of the fake, so its complaints are collected after them.
int main(int argc, char** argv) {
  // Their tolerances must leave room for a real nvJPEG that is less like libjpeg than it claims.
  shard::test::reset_fake({.devices = 2, .has_float_idct = true, .repeats_chroma = true});
  const int code = shard::test::run_tests(argc, argv);
  const shard::test::FakeReport report = shard::test::fake_report();
  for (const std::string& complaint : report.complaints)
    std::printf("misuse: %s\n", complaint.c_str());
  if (report.live_resources > 0) std::printf("never released: %zu\n", report.live_resources);
  return code != 0 || !report.complaints.empty() || report.live_resources > 0 ? 1 : 0;
}
