// Byte ranges, and the little-endian reader and writer that every binary format here uses.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace shard {

static_assert(std::endian::native == std::endian::little, "stored integers are copied as they are");

using Bytes = std::span<const std::byte>;

/// Returns up to `bytes` bytes of a file from `offset` on, and fewer only at its end.
using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t bytes)>;

/// Bytes that do not follow their format. The caller knows which file they came from.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bytes in a later version of their format: not damaged, but not readable by this build.
class VersionError : public FormatError {
 public:
  using FormatError::FormatError;
};

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t unit) {
  return (value / unit) + (value % unit != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return divide_up(value, unit) * unit;
}

inline bool all_zero(Bytes bytes) {
  // Comparing the range with itself, shifted by one, borrows memcmp's vector code.
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

template <std::unsigned_integral T>
T load(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// Appends the values in one step.
template <std::unsigned_integral T, std::unsigned_integral... Ts>
void put(std::string& out, T first, Ts... others) {
  char bytes[(sizeof first + ... + sizeof others)];
  std::memcpy(bytes, &first, sizeof first);
  [[maybe_unused]] char* at = bytes + sizeof first;
  ((std::memcpy(at, &others, sizeof others), at += sizeof others), ...);
  out.append(bytes, sizeof bytes);
}

/// Returns the end of the copy. Keys and fields are mostly too short to pay for calling memcpy().
[[gnu::always_inline]] inline char* copy_text(std::string_view text, char* to) {
  const std::size_t bytes = text.size();
  const char* from = text.data();
  if (bytes > 16) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else if (bytes > 0) {
    to[0] = from[0];
    to[bytes / 2] = from[bytes / 2];
    to[bytes - 1] = from[bytes - 1];
  }
  return to + bytes;
}

/// Sets `to` to the joined `parts`, which must not point into it. For a string that a hot loop
/// reuses, this is faster than assign() and append(), which are calls into the library.
template <std::convertible_to<std::string_view>... Parts>
[[gnu::always_inline]] inline void assign_text(std::string& to, const Parts&... parts) {
  const std::size_t bytes = (std::string_view(parts).size() + ...);
  if (to.size() != bytes) to.resize(bytes);
  char* at = to.data();
  ((at = copy_text(parts, at)), ...);
}

/// Appends `text` after its 32-bit length.
inline void put_text(std::string& out, std::string_view text) {
  put(out, static_cast<std::uint32_t>(text.size()));
  out.append(text);
}

/// Reads what put() and put_text() wrote. Throws FormatError rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[gnu::always_inline]] std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) refuse();
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::unsigned_integral T>
  T get() {
    return load<T>(take(sizeof(T)).data());
  }

  std::string_view get_text() { return take(get<std::uint32_t>()); }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] std::size_t size() const { return rest_.size(); }

 private:
  [[noreturn, gnu::noinline]] static void refuse() { throw FormatError("the data ends too early"); }

  std::string_view rest_;
};

/// Big-endian numbers sort as their bytes do.
template <std::unsigned_integral T>
void put_big_endian(std::string& out, T value) {
  for (std::size_t byte = sizeof value; byte-- > 0;) out += static_cast<char>(value >> (8 * byte));
}

/// Reads up to sizeof(T) bytes.
template <std::unsigned_integral T = std::uint32_t>
constexpr T big_endian(std::string_view bytes) {
  T value = 0;
  for (const char c : bytes) value = static_cast<T>((value << 8) | static_cast<unsigned char>(c));
  return value;
}

}  // namespace shard
