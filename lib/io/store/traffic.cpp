// Keeps the process's Traffic under a lock.
#include "io/store/traffic.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "base/threads/of_process.h"

namespace shard {
namespace {

constexpr double shortest_seconds = 20e-6;
constexpr double bins_per_doubling = 8;

struct TrafficTotals {
  std::mutex mutex;
  Traffic traffic;
};

}  // namespace

Traffic Traffic::so_far() {
  auto& [mutex, traffic] = of_process<TrafficTotals>();
  const std::scoped_lock lock(mutex);
  return traffic;
}

void Traffic::count_request(bool is_retry, bool was_throttled) {
  auto& [mutex, traffic] = of_process<TrafficTotals>();
  const std::scoped_lock lock(mutex);
  ++traffic.requests;
  traffic.retries += is_retry ? 1 : 0;
  traffic.throttled += was_throttled ? 1 : 0;
}

void Traffic::count_read(std::uint64_t bytes, double first_byte_seconds) {
  const auto bin = static_cast<std::size_t>(
      bins_per_doubling * std::log2(std::max(first_byte_seconds / shortest_seconds, 1.0)));
  auto& [mutex, traffic] = of_process<TrafficTotals>();
  const std::scoped_lock lock(mutex);
  traffic.bytes_read += bytes;
  ++traffic.first_bytes[std::min(bin, traffic.first_bytes.size() - 1)];
}

Traffic Traffic::since(const Traffic& earlier) const {
  Traffic change{requests - earlier.requests, retries - earlier.retries,
                 throttled - earlier.throttled, bytes_read - earlier.bytes_read};
  std::ranges::transform(first_bytes, earlier.first_bytes, change.first_bytes.begin(),
                         std::minus());
  return change;
}

double Traffic::first_byte_seconds(double share) const {
  const std::uint64_t reads = std::reduce(first_bytes.begin(), first_bytes.end());
  double left = share * static_cast<double>(reads);
  for (std::size_t bin = 0; reads > 0 && bin < first_bytes.size(); ++bin) {
    left -= static_cast<double>(first_bytes[bin]);
    if (left <= 0)
      return shortest_seconds * std::exp2((static_cast<double>(bin) + 0.5) / bins_per_doubling);
  }
  return 0;
}

}  // namespace shard
