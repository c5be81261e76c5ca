// Splits a scan into restart intervals, and removes the stuffed bytes.
#include "formats/jpeg/scan_data.h"

#include <bit>
#include <memory>

namespace shard::jpeg {
namespace {

/// A block has at most 64 symbols of 31 bits.
constexpr std::size_t overrun_bytes = 512;

using CodedBytes = std::uint8_t __attribute__((vector_size(16)));
using WordPair = std::uint64_t __attribute__((vector_size(16)));

/// Copies 16 bytes at a time, and returns how many of `count` precede the first FF. An FF comes
/// every few hundred bytes, and calling memchr() and memcpy() for each run took twice as long.
std::size_t copy_until_ff(const char* in, std::size_t count, char* out) {
  std::size_t at = 0;
  for (; at + sizeof(CodedBytes) <= count; at += sizeof(CodedBytes)) {
    CodedBytes bytes;
    std::memcpy(&bytes, in + at, sizeof bytes);
    std::memcpy(out + at, &bytes, sizeof bytes);
    const auto found = std::bit_cast<WordPair>(bytes == 0xFF);
    if ((found[0] | found[1]) == 0) continue;
    const int zeros = std::countr_zero(found[0]);
    return at + (static_cast<std::size_t>(zeros + (zeros / 64 * std::countr_zero(found[1]))) / 8);
  }
  for (; at < count && in[at] != '\xff'; ++at) out[at] = in[at];
  return at;
}

}  // namespace

std::size_t unstuff(std::string_view& rest, char* out, std::size_t limit) {
  std::string_view left = rest;
  std::size_t size = 0;
  while (true) {
    const std::size_t run =
        copy_until_ff(left.data(), std::min(left.size(), limit - size), out + size);
    size += run;
    left.remove_prefix(run);
    if (size == limit || left.size() < 2 || left[1] != '\0') break;
    out[size++] = '\xff';
    left.remove_prefix(2);
  }
  rest = left;
  return size;
}

bool take_restart_marker(std::string_view& rest, std::uint64_t earlier) {
  if (rest.size() < 2 || static_cast<std::uint8_t>(rest[1]) != first_restart + (earlier % 8))
    return false;
  rest.remove_prefix(2);
  return true;
}

bool for_each_interval(const Scan& scan, std::uint64_t mcus,
                       const std::function<bool(std::string_view, std::uint64_t)>& take) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(scan.data.size() + overrun_bytes);
  std::uint64_t left = mcus;
  const std::uint64_t interval = scan.restart_interval > 0 ? scan.restart_interval : left;
  std::string_view rest = scan.data;
  for (unsigned restarts = 0;; ++restarts) {
    const std::uint64_t count = std::min(left, interval);
    const std::size_t size = unstuff(rest, buffer.get(), rest.size());
    std::memset(buffer.get() + size, 0, overrun_bytes);
    if (!take({buffer.get(), size}, count)) return false;
    left -= count;
    if (left == 0) return rest.empty();
    if (!take_restart_marker(rest, restarts)) return false;
  }
}

}  // namespace shard::jpeg
