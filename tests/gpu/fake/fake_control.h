// How tests set up and question the fakes of the CUDA runtime, our kernel, nvJPEG and cuFile.
// The fakes are as unhelpful as the real ones may be: work happens as late as the program's waits
// allow, and misuse that would silently corrupt data on a GPU is recorded as a complaint.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace shard::test {

enum class CuFileMode : std::uint8_t { direct, compatible, other_version };

struct FakeSetup {
  int driver_version = 13000;
  int devices = 1;
  std::size_t failing_call = 0;  ///< Counted from 1 over the calls that can fail; 0 for none.
  std::string ignored_call;      ///< A wait that does nothing, as if the program had left it out.
  std::size_t spoil_from_bytes = SIZE_MAX;  ///< A bit flips in each transfer this large.

  bool jpeg_hardware = true;
  std::size_t failing_batch = 0;      ///< Counted from 1.
  std::uint32_t unwritten_width = 0;  ///< Such images are left out of a batch that succeeds.
  CuFileMode cufile = CuFileMode::direct;
};

struct FakeReport {
  std::size_t calls = 0;
  std::string failed_call;
  std::set<std::string> complaints;
  std::size_t live_resources = 0;
  std::map<int, std::uint64_t> checksummed_bytes;  ///< By device.
  std::size_t batches = 0;
  std::size_t decoded_images = 0;
};

void reset_fake(const FakeSetup& setup = {});
FakeReport fake_report();

}  // namespace shard::test
