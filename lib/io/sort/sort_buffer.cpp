#include "io/sort/sort_buffer.h"

#include <algorithm>

namespace shard {

struct SortBuffer::Entry {
  std::uint64_t prefix;  ///< Settles a comparison without a cache miss.
  const char* place;     ///< Of the record's 32-bit length, which it follows.

  [[nodiscard]] std::string_view record() const {
    return {place + sizeof(std::uint32_t), load<std::uint32_t>(place)};
  }
};

std::size_t SortBuffer::cost_of(std::string_view record) {
  return sizeof(std::uint32_t) + record.size() + sizeof(Entry);
}

std::span<SortBuffer::Entry> SortBuffer::entries() const {
  return {reinterpret_cast<Entry*>(buffer_.data() + buffer_.size()) - count_, count_};
}

bool SortBuffer::has_room_for(std::string_view record) const {
  return filled_ + (count_ * sizeof(Entry)) + cost_of(record) <= buffer_.size();
}

void SortBuffer::add(std::string_view record) {
  const auto length = static_cast<std::uint32_t>(record.size());
  char* place = reinterpret_cast<char*>(buffer_.data()) + filled_;
  std::memcpy(place, &length, sizeof length);
  record.copy(place + sizeof length, length);
  filled_ += sizeof length + length;
  ++count_;
  entries().front() = {sort_prefix(record), place};
}

void SortBuffer::sort() { sort(entries(), 0); }

/// Paths share long beginnings. So records that tie are sorted anew by their next eight bytes, at
/// one cache miss for each record and not for each comparison.
void SortBuffer::sort(std::span<Entry> entries, std::size_t depth) {
  constexpr std::size_t few = 8;
  constexpr std::size_t max_depth = 256;
  std::ranges::sort(entries, {}, &Entry::prefix);
  depth += sizeof(Entry::prefix);
  while (!entries.empty()) {
    std::size_t count = 1;
    while (count < entries.size() && entries[count].prefix == entries[0].prefix) ++count;
    const std::span tied = entries.first(count);
    entries = entries.subspan(count);
    if (count > few && depth < max_depth) {
      for (Entry& entry : tied) entry.prefix = sort_prefix(entry.record(), depth);
      sort(tied, depth);
    } else if (count > 1) {
      std::ranges::sort(tied, {}, &Entry::record);
    }
  }
}

std::string_view SortBuffer::operator[](std::size_t number) const {
  constexpr std::size_t look_ahead = 4;
  const std::span all = entries();
  if (number + look_ahead < count_) {
    __builtin_prefetch(all[number + look_ahead].place);
    __builtin_prefetch(all[number + look_ahead].place + 64);
  }
  return all[number].record();
}

}  // namespace shard
