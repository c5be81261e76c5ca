#pragma once

#include <span>
#include <string_view>

#include "base/memory/buffer.h"
#include "formats/common/bytes.h"

namespace shard {

/// Eight bytes of `record` from `at`, padded with zeros, as a number that orders as they do.
inline std::uint64_t sort_prefix(std::string_view record, std::size_t at = 0) {
  std::uint64_t prefix = 0;
  if (at + sizeof prefix <= record.size()) {
    prefix = load<std::uint64_t>(&record[at]);
  } else if (at < record.size()) {
    record.copy(reinterpret_cast<char*>(&prefix), sizeof prefix, at);
  }
  return __builtin_bswap64(prefix);
}

/// Byte strings to be sorted, in one buffer: they fill it from the front, and their order from the
/// back.
class SortBuffer {
 public:
  SortBuffer() = default;
  explicit SortBuffer(Buffer buffer) : buffer_(std::move(buffer)) {}

  /// What `record` takes of a buffer.
  static std::size_t cost_of(std::string_view record);

  [[nodiscard]] bool has_room_for(std::string_view record) const;
  void add(std::string_view record);
  void sort();

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t buffer_bytes() const { return buffer_.size(); }
  /// Quickest in rising order.
  [[nodiscard]] std::string_view operator[](std::size_t number) const;
  Buffer give_up() && { return std::move(buffer_); }

 private:
  struct Entry;

  [[nodiscard]] std::span<Entry> entries() const;
  static void sort(std::span<Entry> entries, std::size_t depth);

  Buffer buffer_;
  std::size_t filled_ = 0;
  std::size_t count_ = 0;
};

}  // namespace shard
