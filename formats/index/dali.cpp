// Writes DALI's index from our own.
#include "formats/index/dali.h"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>

#include "formats/tfrecord/tfrecord.h"

namespace shard {
namespace {

/// Version 1.2 of DALI's index lists names, but cannot quote them. Version 1.1 lists none.
[[gnu::flatten]] bool can_name_members(const Index& index) {
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    if (std::ranges::any_of(index.key(sample), [](unsigned char c) { return c <= ' '; }))
      return false;
  }
  return true;
}

[[gnu::flatten]] void put_members(fmt::memory_buffer& out, const Index& index, std::size_t sample,
                                  bool with_names) {
  constexpr std::size_t max_digits = 20;
  const std::string_view key = index.key(sample);
  for (const std::size_t member : index.members_of(sample)) {
    const Extent extent = index.extent(member);
    const std::string_view field = index.field(member);
    const std::size_t begin = out.size();
    out.resize(begin + key.size() + (2 * field.size()) + (2 * max_digits) + 5);
    char* at = copy_text(field, out.data() + begin);
    for (const std::uint64_t number : {extent.offset, extent.size}) {
      *at++ = ' ';
      at = std::to_chars(at, at + max_digits, number).ptr;
    }
    *at++ = ' ';
    if (with_names) at = copy_text(" ", copy_text(field, copy_text(".", copy_text(key, at))));
    out.resize(static_cast<std::size_t>(at - out.data()));
  }
  out[out.size() - 1] = '\n';
}

/// Only the checksum follows a record's last member.
void put_record(fmt::memory_buffer& out, const Index& index, std::size_t sample) {
  const std::uint64_t begin = sample == 0 ? 0 : index.start_of(sample) + tfrecord::footer_bytes;
  const std::uint64_t end = index.start_of(sample + 1) + tfrecord::footer_bytes;
  fmt::format_to(fmt::appender(out), FMT_COMPILE("{} {}\n"), begin, end - begin);
}

}  // namespace

void encode_dali_index(const Index& index, ShardType type,
                       const std::function<void(std::string_view)>& take) {
  constexpr std::size_t piece_bytes = 64 << 10;
  const bool is_tar = type.is_tar();
  const bool with_names = is_tar && can_name_members(index);
  fmt::memory_buffer out;
  if (is_tar) fmt::format_to(fmt::appender(out), "v1.{} {}\n", with_names ? 2 : 1, index.samples());
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    if (out.size() >= piece_bytes) {
      take({out.data(), out.size()});
      out.clear();
    }
    is_tar ? put_members(out, index, sample, with_names) : put_record(out, index, sample);
  }
  take({out.data(), out.size()});
}

}  // namespace shard
