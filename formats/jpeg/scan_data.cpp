// Splits a scan into restart intervals, and removes the stuffed bytes.
#include "formats/jpeg/scan_data.h"

#include <memory>

namespace shard::jpeg {
namespace {

/// A block has at most 64 symbols of 31 bits.
constexpr std::size_t overrun_bytes = 512;

/// Copies coded data up to the next marker, leaving out the zero that follows each FF.
std::string_view unstuff(std::string_view& rest, char* out) {
  std::size_t size = 0;
  while (true) {
    const std::size_t run = std::min(rest.find('\xff'), rest.size());
    size += rest.copy(out + size, run);
    rest.remove_prefix(run);
    if (rest.size() < 2 || rest[1] != '\0') break;
    out[size++] = '\xff';
    rest.remove_prefix(2);
  }
  std::memset(out + size, 0, overrun_bytes);
  return {out, size};
}

}  // namespace

bool for_each_interval(const Scan& scan, std::uint64_t mcus,
                       const std::function<bool(std::string_view, std::uint64_t)>& take) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(scan.data.size() + overrun_bytes);
  std::uint64_t left = mcus;
  const std::uint64_t interval = scan.restart_interval > 0 ? scan.restart_interval : left;
  std::string_view rest = scan.data;
  for (unsigned restart = 0;; ++restart) {
    const std::uint64_t count = std::min(left, interval);
    if (!take(unstuff(rest, buffer.get()), count)) return false;
    left -= count;
    if (left == 0) return rest.empty();
    if (rest.size() < 2 || static_cast<std::uint8_t>(rest[1]) != first_restart + (restart % 8)) {
      return false;
    }
    rest.remove_prefix(2);
  }
}

}  // namespace shard::jpeg
