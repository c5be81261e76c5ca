// A stand-in for the CUDA runtime, for tests only. It is as unhelpful as the real one may be: a
// copy happens at the last moment that the program's waits allow.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace shard::test {

struct StandInSetup {
  int driver_version = 13000;
  int devices = 1;
  std::size_t failing_call = 0;  ///< Counted from 1 over the calls that can fail; 0 for none.
};

struct StandInReport {
  std::size_t calls = 0;
  std::vector<std::uint32_t> arrived;  ///< The checksum of each copy, as the device got it.
  std::set<std::string> complaints;    ///< Misuse that a real GPU would punish, some in silence.
  std::size_t live_resources = 0;
};

void reset_stand_in(const StandInSetup& setup = {});
StandInReport stand_in_report();

}  // namespace shard::test
