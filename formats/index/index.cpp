// Validates an encoded index, and reads its sections in place.
#include "formats/index/index.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "formats/index/encoding.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

namespace encoding = index_encoding;
using std::uint32_t;
using std::uint64_t;

void require(bool holds, const char* otherwise) {
  if (!holds) throw FormatError(otherwise);
}

}  // namespace

IndexHead IndexHead::parse(std::string_view encoded) {
  ByteReader reader(encoded);
  require(reader.take(encoding::magic.size()) == encoding::magic,
          "the file is not a shardpack index");
  if (const auto version = reader.get<uint32_t>(); version != encoding::version) {
    throw FormatError(fmt::format("the index has version {}, not {}", version, encoding::version));
  }
  IndexHead head;
  head.shard_crc = reader.get<uint32_t>();
  head.shard_bytes = reader.get<uint64_t>();
  head.samples = reader.get<uint64_t>();
  return head;
}

Index::Index(std::string encoded)
    : encoded_(std::move(encoded)), head_(IndexHead::parse(encoded_)) {
  require(encoded_.size() >= IndexHead::bytes + sizeof(uint32_t), "the index ends too early");
  require(crc32c(as_bytes(encoded_).first(encoded_.size() - sizeof(uint32_t))) == crc(),
          "the index does not match its checksum");
  find_sections();
  validate_strings();
  validate_samples();
  validate_members();
}

void Index::find_sections() {
  ByteReader table(encoded().substr(IndexHead::bytes - sizeof(uint32_t)));
  for (auto left = table.get<uint32_t>(); left > 0; --left) {
    const std::string_view tag = table.take(4);
    const auto offset = table.get<uint64_t>();
    const auto bytes = table.get<uint64_t>();
    require(offset <= encoded_.size() && bytes <= encoded_.size() - offset,
            "a section is outside the index");
    // Other tags are optional sections of later versions.
    if (tag == encoding::samples_tag) samples_ = {offset, bytes / encoding::sample_bytes};
    if (tag == encoding::members_tag) members_ = {offset, bytes / encoding::member_bytes};
    if (tag == encoding::string_ends_tag) string_ends_ = {offset, bytes / sizeof(uint64_t)};
    if (tag == encoding::text_tag) text_ = {offset, bytes};
    if (tag == encoding::image_sizes_tag)
      image_sizes_ = {offset, bytes / encoding::image_sizes_bytes};
    if (tag == encoding::media_tag) media_ = {offset, bytes / encoding::media_bytes};
    if (tag == encoding::decoded_tag) decoded_ = {offset, bytes / encoding::member_string_bytes};
    if (tag == encoding::seek_points_tag)
      seek_points_ = {offset, bytes / encoding::member_string_bytes};
    if (tag == encoding::unpadded_tag) is_own_tar_ = false;
  }
}

void Index::validate_strings() const {
  uint64_t start = 0;
  for (std::size_t number = 0; number < string_ends_.count; ++number) {
    const uint64_t end = string_end(number);
    require(start <= end && end <= text_.count, "a string is outside the index");
    start = end;
  }
}

[[gnu::flatten]] void Index::validate_samples() const {
  require(samples_.count == head_.samples && first_member(0) == 0 &&
              (samples() > 0 || members_.count == 0),
          "the counts in the index are inconsistent");
  for (std::size_t sample = 0; sample < samples(); ++sample) {
    require(load<uint32_t>(sample_record(sample) + encoding::sample_key) < string_ends_.count,
            "a key is outside the index");
    require(first_member(sample) < first_member(sample + 1), "a sample has no members");
  }
}

[[gnu::flatten]] void Index::validate_members() const {
  require(head_.shard_bytes < uint64_t{1} << 62, "the shard size in the index is impossible");
  uint64_t previous_end = 0;
  for (std::size_t member = 0; member < members_.count; ++member) {
    const Extent at = extent(member);
    require((is_own_tar_ ? at.offset > previous_end && at.offset % tar::block_bytes == 0
                         : at.offset >= previous_end) &&
                at.offset <= head_.shard_bytes && at.size <= head_.shard_bytes &&
                end_of(at) <= head_.shard_bytes,
            "a member is outside the shard");
    const char* record = member_record(member);
    require(load<uint32_t>(record + encoding::member_field) < string_ends_.count &&
                load<uint32_t>(record + encoding::member_source_rest) < string_ends_.count,
            "a name is outside the index");
    previous_end = end_of(at);
  }
  for (const Section& section : {decoded_, seek_points_}) {
    for (std::size_t i = 0; i < section.count; ++i) {
      require(load<uint32_t>(&encoded_[section.offset + (i * encoding::member_string_bytes) + 4]) <
                  string_ends_.count,
              "a value is outside the index");
    }
  }
}

uint32_t Index::crc() const {
  return load<uint32_t>(encoded_.data() + encoded_.size() - sizeof(uint32_t));
}

std::string_view Index::key(std::size_t sample) const {
  return string(load<uint32_t>(sample_record(sample) + encoding::sample_key));
}

std::size_t Index::first_member(std::size_t sample) const {
  if (sample == samples_.count) return members_.count;
  return load<uint32_t>(sample_record(sample) + encoding::sample_first_member);
}

uint64_t Index::start_of(std::size_t sample) const {
  return sample == 0 ? 0 : end_of(extent(first_member(sample) - 1));
}

uint64_t Index::end_of(const Extent& extent) const {
  return extent.offset + (is_own_tar_ ? tar::padded(extent.size) : extent.size);
}

Extent Index::extent(std::size_t member) const {
  const char* record = member_record(member);
  return {.offset = load<uint64_t>(record + encoding::member_offset),
          .size = load<uint64_t>(record + encoding::member_size),
          .crc = load<uint32_t>(record + encoding::member_crc),
          .header_crc = load<uint32_t>(record + encoding::member_header_crc)};
}

std::string_view Index::field(std::size_t member) const {
  return string(load<uint32_t>(member_record(member) + encoding::member_field));
}

std::string Index::source(std::size_t sample, std::size_t member) const {
  std::string path;
  get_source(sample, member, path);
  return path;
}

void Index::get_source(std::size_t sample, std::size_t member, std::string& path) const {
  const char* record = member_record(member);
  assign_text(path, key(sample).substr(0, load<uint32_t>(record + encoding::member_source_shared)),
              string(load<uint32_t>(record + encoding::member_source_rest)));
}

/// Searches a section whose records are sorted by member number. Null if the member has none.
const char* Index::find_record(Section section, std::size_t bytes, std::size_t member) const {
  const auto record = [&](std::size_t i) { return encoded_.data() + section.offset + (i * bytes); };
  const auto numbers = std::views::iota(std::size_t{0}, section.count);
  const std::size_t found = *std::ranges::partition_point(
      numbers, [&](std::size_t i) { return load<uint32_t>(record(i)) < member; });
  return found < section.count && load<uint32_t>(record(found)) == member ? record(found) : nullptr;
}

std::optional<IndexedImage> Index::image(std::size_t member) const {
  const char* record = find_record(image_sizes_, encoding::image_sizes_bytes, member);
  if (record == nullptr) return std::nullopt;
  const auto word = [&](std::size_t i) { return load<uint32_t>(record + (i * sizeof(uint32_t))); };
  return IndexedImage{word(1), word(2), word(3), word(4),
                      std::string(find_string(seek_points_, member).value_or(""))};
}

std::optional<MediaInfo> Index::media(std::size_t member) const {
  const char* record = find_record(media_, encoding::media_bytes, member);
  if (record == nullptr) return std::nullopt;
  ByteReader values({record + sizeof(uint32_t), encoding::media_bytes - sizeof(uint32_t)});
  return MediaInfo{std::bit_cast<double>(values.get<uint64_t>()),
                   values.get<uint32_t>(),
                   values.get<uint32_t>(),
                   values.get<uint64_t>(),
                   values.get<uint64_t>(),
                   values.get<uint32_t>(),
                   values.get<uint32_t>()};
}

std::string_view Index::seek_points(std::size_t member) const {
  const std::string_view stored = find_string(seek_points_, member).value_or("");
  const bool describes_member =
      stored.size() > sizeof(uint32_t) && load<uint32_t>(stored.data()) == extent(member).crc;
  return describes_member ? stored.substr(sizeof(uint32_t)) : std::string_view();
}

std::optional<std::string_view> Index::decoded_value(std::size_t member) const {
  return find_string(decoded_, member);
}

std::optional<std::string_view> Index::find_string(Section section, std::size_t member) const {
  const char* record = find_record(section, encoding::member_string_bytes, member);
  if (record == nullptr) return std::nullopt;
  return string(load<uint32_t>(record + sizeof(uint32_t)));
}

const char* Index::sample_record(std::size_t sample) const {
  return encoded_.data() + samples_.offset + (sample * encoding::sample_bytes);
}

const char* Index::member_record(std::size_t member) const {
  return encoded_.data() + members_.offset + (member * encoding::member_bytes);
}

uint64_t Index::string_end(std::size_t number) const {
  return load<uint64_t>(encoded_.data() + string_ends_.offset + (number * sizeof(uint64_t)));
}

std::string_view Index::string(std::size_t number) const {
  const uint64_t start = number == 0 ? 0 : string_end(number - 1);
  return {encoded_.data() + text_.offset + start, string_end(number) - start};
}

}  // namespace shard
