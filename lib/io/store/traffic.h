// Traffic: counts a process's requests to stores, and how long they waited for a reply.
#pragma once

#include <array>
#include <cstdint>

namespace shard {

struct Traffic {
  std::uint64_t requests = 0;  ///< Including the retries.
  std::uint64_t retries = 0;
  std::uint64_t throttled = 0;  ///< Replies with the status 503 or 429.
  std::uint64_t bytes_read = 0;
  /// A histogram of the times to a read's first byte. Each bin is 9% wider than the one before.
  std::array<std::uint64_t, 192> first_bytes{};

  /// Everything that this process has counted.
  static Traffic so_far();
  static void count_request(bool is_retry, bool was_throttled);
  static void count_read(std::uint64_t bytes, double first_byte_seconds);

  [[nodiscard]] Traffic since(const Traffic& earlier) const;
  /// The time within which this share of the reads had their first byte. 0 without reads.
  [[nodiscard]] double first_byte_seconds(double share) const;
};

}  // namespace shard
