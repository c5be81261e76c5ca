// Implements SortBuffer, comparing eight bytes at a time.
#include "io/sort/sort_buffer.h"

#include <algorithm>

namespace shard {

std::size_t SortBuffer::cost_of(std::string_view record) {
  return sizeof(std::uint32_t) + record.size() + sizeof(RecordRef);
}

std::span<SortBuffer::RecordRef> SortBuffer::entries() const {
  return {reinterpret_cast<RecordRef*>(buffer_.data() + buffer_.size()) - count_, count_};
}

bool SortBuffer::has_room_for(std::string_view record) const {
  return filled_ + (count_ * sizeof(RecordRef)) + cost_of(record) <= buffer_.size();
}

void SortBuffer::add(std::string_view record) {
  const auto length = static_cast<std::uint32_t>(record.size());
  char* address = reinterpret_cast<char*>(buffer_.data()) + filled_;
  std::memcpy(address, &length, sizeof length);
  record.copy(address + sizeof length, length);
  filled_ += sizeof length + length;
  ++count_;
  entries().front() = {sort_prefix(record), address};
}

/// Paths share long prefixes. So records that tie are sorted again by their next eight bytes, which
/// costs one cache miss for each record instead of each comparison.
void SortBuffer::sort(std::span<RecordRef> entries, std::size_t depth) {
  constexpr std::size_t few = 8;
  constexpr std::size_t max_depth = 256;
  std::ranges::sort(entries, {}, &RecordRef::prefix);
  depth += sizeof(RecordRef::prefix);
  while (!entries.empty()) {
    std::size_t count = 1;
    while (count < entries.size() && entries[count].prefix == entries[0].prefix) ++count;
    const std::span tied = entries.first(count);
    entries = entries.subspan(count);
    if (count > few && depth < max_depth) {
      for (RecordRef& entry : tied) entry.prefix = sort_prefix(entry.record(), depth);
      sort(tied, depth);
    } else if (count > 1) {
      std::ranges::sort(tied, {}, &RecordRef::record);
    }
  }
}

std::string_view SortBuffer::operator[](std::size_t number) const {
  constexpr std::size_t look_ahead = 4;
  const std::span all = entries();
  if (number + look_ahead < count_) {
    __builtin_prefetch(all[number + look_ahead].address);
    __builtin_prefetch(all[number + look_ahead].address + 64);
  }
  return all[number].record();
}

}  // namespace shard
