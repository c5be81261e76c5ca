// Access to the entropy-coded data of a JPEG scan: its restart intervals, and their bits.
#pragma once

#include <functional>

#include "formats/common/bytes.h"
#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/structure.h"

namespace shard::jpeg {

inline constexpr unsigned loaded_bits = 57;

/// At least `loaded_bits` bits of unstuffed data, the one at `bit` on top.
SHARD_KERNEL std::uint64_t bits_at(const char* data, std::size_t bit) {
  return __builtin_bswap64(load<std::uint64_t>(data + (bit / 8))) << (bit % 8);
}

/// Reads data from for_each_interval(), which pads it: check has_overrun() only once per block.
class BitReader {
 public:
  explicit BitReader(std::string_view data) : next_(data.data()), end_(data.data() + data.size()) {
    refill();
  }

  /// At least 25 bits are valid, the next one on top.
  [[nodiscard]] std::uint64_t window() const { return window_; }

  /// Takes 1 to 31 bits. Refilling before the shift keeps the refill off the critical path between
  /// table look-ups.
  std::uint64_t take(unsigned bits) {
    refill();
    const std::uint64_t taken = window_ >> (-bits % 64);
    window_ <<= bits;
    valid_ -= bits;
    return taken;
  }

  [[nodiscard]] bool has_overrun() const { return bits_left() < 0; }
  /// Whether nothing is left but the padding of the last byte.
  [[nodiscard]] bool is_used_up() const { return bits_left() >= 0 && bits_left() < 8; }

 private:
  [[nodiscard]] std::ptrdiff_t bits_left() const {
    return (8 * (end_ - next_)) + static_cast<std::ptrdiff_t>(valid_);
  }

  void refill() {
    window_ |= __builtin_bswap64(load<std::uint64_t>(next_)) >> valid_;
    next_ += (63 - valid_) / 8;
    valid_ |= 56;
  }

  const char* next_;
  const char* end_;
  std::uint64_t window_ = 0;
  std::size_t valid_ = 0;
};

/// Whether `rest`, a part of a scan's data, begins with a marker or a fill byte.
inline bool is_at_marker(std::string_view rest) {
  return rest.starts_with('\xff') && (rest.size() < 2 || rest[1] != '\0');
}

/// Moves up to `limit` bytes of coded data from `rest` to `out`, without the zero that follows each
/// FF. Stops at a marker. Returns their number, but may write to all of the first `limit` or
/// `rest.size()` bytes, whichever is fewer.
std::size_t unstuff(std::string_view& rest, char* out, std::size_t limit);

/// Returns false unless `rest` begins with the marker that follows `earlier` restart markers.
bool take_restart_marker(std::string_view& rest, std::uint64_t earlier);

/// Calls `take` with the bits of each restart interval of a scan of `mcus` MCUs, and the number of
/// MCUs they should hold. Returns false as soon as `take` does, or if a restart marker is out of
/// sequence.
bool for_each_interval(const Scan& scan, std::uint64_t mcus,
                       const std::function<bool(std::string_view data, std::uint64_t mcus)>& take);

}  // namespace shard::jpeg
