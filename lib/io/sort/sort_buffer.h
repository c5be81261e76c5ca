// SortBuffer: sorts the byte strings that fit in one fixed buffer.
#pragma once

#include <span>
#include <string_view>

#include "base/memory/buffer.h"
#include "formats/common/bytes.h"

namespace shard {

/// Eight bytes of `record` from `at`, padded with zeros, as a number that sorts as the bytes do.
inline std::uint64_t sort_prefix(std::string_view record, std::size_t at = 0) {
  std::uint64_t prefix = 0;
  if (at + sizeof prefix <= record.size()) {
    prefix = load<std::uint64_t>(&record[at]);
  } else if (at < record.size()) {
    record.copy(reinterpret_cast<char*>(&prefix), sizeof prefix, at);
  }
  return __builtin_bswap64(prefix);
}

/// Records fill the buffer from the front, and references to them from the back.
class SortBuffer {
 public:
  SortBuffer() = default;
  explicit SortBuffer(Buffer buffer) : buffer_(std::move(buffer)) {}

  /// The bytes that `record` needs in a buffer.
  static std::size_t cost_of(std::string_view record);

  [[nodiscard]] bool has_room_for(std::string_view record) const;
  void add(std::string_view record);
  void sort() { sort(entries(), 0); }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t buffer_bytes() const { return buffer_.size(); }
  /// Fastest in ascending order.
  [[nodiscard]] std::string_view operator[](std::size_t number) const;
  Buffer release() && { return std::move(buffer_); }

 private:
  struct RecordRef {
    std::uint64_t prefix;  ///< Decides most comparisons without a cache miss.
    const char* address;   ///< Of the 32-bit length that precedes the record.

    [[nodiscard]] std::string_view record() const {
      return {address + sizeof(std::uint32_t), load<std::uint32_t>(address)};
    }
  };

  [[nodiscard]] std::span<RecordRef> entries() const;
  static void sort(std::span<RecordRef> entries, std::size_t depth);

  Buffer buffer_;
  std::size_t filled_ = 0;
  std::size_t count_ = 0;
};

}  // namespace shard
