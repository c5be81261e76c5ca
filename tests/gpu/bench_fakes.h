// What the tests of shardbench against the fakes share.
#pragma once

#include <algorithm>

#include "fake/fake_control.h"
#include "packed_dataset.h"
#include "support/catch.h"

namespace shard::test {

using Codes = std::vector<std::string>;

inline ReplayResult replay_on(const FakeSetup& setup, const ReplayOptions& options,
                              unsigned threads = 2) {
  reset_fake(setup);
  ReplayResult result = replay(options, {.threads = threads});
  CHECK(fake_report().complaints.empty());
  CHECK(fake_report().live_resources == 0);
  // The CUDA decoder uploads the CPU's full-size images from where they are.
  if (options.decode != Decode::gpu || options.crop) CHECK(fake_report().pageable_bytes == 0);
  return result;
}

inline bool mentions(const std::vector<std::string>& texts, std::string_view words) {
  return std::ranges::any_of(
      texts, [&](const std::string& text) { return text.find(words) != text.npos; });
}

inline ReplayOptions with_demand(ReplayOptions options, std::uint64_t gpus) {
  options.demand = {.batch = 1, .step_seconds = 0.05, .gpus = gpus};
  options.duration_seconds = 0.3;
  return options;
}

}  // namespace shard::test
