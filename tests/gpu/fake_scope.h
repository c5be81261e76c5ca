// FakeScope: sets up the GPU fakes for one test, and checks at its end that all went well.
#pragma once

#include <chrono>
#include <thread>

#include "fake/fake_control.h"
#include "support/catch.h"

namespace shard::test {

/// Declare it before anything that uses the fakes.
class FakeScope {
 public:
  explicit FakeScope(const FakeSetup& setup = {}) { reset_fake(setup); }
  FakeScope(const FakeScope&) = delete;
  FakeScope& operator=(const FakeScope&) = delete;

  ~FakeScope() {
    // The loader leaves the freeing to a thread if it takes long.
    for (int i = 0; i < 1000 && fake_report().live_resources > 0; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(fake_report().live_resources == 0);
    CHECK(fake_report().complaints == std::set<std::string>{});
    reset_fake();
  }
};

}  // namespace shard::test
