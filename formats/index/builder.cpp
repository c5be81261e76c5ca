// Encodes the sections of an index file.
#include "formats/index/builder.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "formats/common/crc32c.h"
#include "formats/index/encoding.h"
#include "formats/jpeg/seek_points.h"

namespace shard {
namespace {

namespace encoding = index_encoding;
using std::uint32_t;
using std::uint64_t;

/// Fields and extensions are short and recur. Longer text is a path, and not worth looking up.
constexpr std::size_t max_shared_bytes = 12;
static_assert(max_shared_bytes < 2 * sizeof(uint64_t), "intern_string() packs them with a length");

uint32_t narrow(std::size_t count) {
  if (count > std::numeric_limits<uint32_t>::max()) {
    throw FormatError("a shard can have at most 4,294,967,295 members. Use more shards");
  }
  return static_cast<uint32_t>(count);
}

}  // namespace

void IndexBuilder::add_sample(std::string_view key) {
  assign_text(key_, key);
  put(samples_, add_string(key), narrow(members_.size() / encoding::member_bytes));
}

void IndexBuilder::add_member(std::string_view field, std::string_view source, const Extent& extent,
                              const std::optional<IndexedImage>& image,
                              const std::optional<MediaInfo>& media) {
  if (media) {
    put(media_, narrow(members_.size() / encoding::member_bytes),
        std::bit_cast<uint64_t>(media->duration), media->sample_rate, media->channels,
        media->audio_samples, media->frames, media->width, media->height);
  }
  if (image) {
    put(image_sizes_, narrow(members_.size() / encoding::member_bytes), image->original_width,
        image->original_height, image->width, image->height);
    if (!image->seek_points.empty()) {
      put(seek_points_, narrow(members_.size() / encoding::member_bytes),
          add_string(image->seek_points));
    }
  }
  // A source path is nearly always the key and an extension, so only the difference is stored.
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(source, key_).in1 - source.begin());
  const uint32_t field_number = intern_string(field);
  const uint32_t rest_number = intern_string(source.substr(shared));
  put(members_, extent.offset, extent.size, extent.crc, extent.header_crc, field_number,
      narrow(shared), rest_number);
}

void IndexBuilder::add_decoded_value(std::string_view content) {
  put(decoded_, narrow((members_.size() / encoding::member_bytes) - 1));
  put(decoded_, intern_string(content));
}

void IndexBuilder::prefix_first_header(uint32_t crc, uint64_t bytes) {
  if (members_.empty()) return;
  char* header_crc = &members_[encoding::member_header_crc];
  crc = crc32c_join(crc, load<uint32_t>(header_crc), load<uint64_t>(members_.data()) - bytes);
  std::memcpy(header_crc, &crc, sizeof crc);
}

void IndexBuilder::copy_sample(const Index& from, std::size_t sample, uint64_t start) {
  add_sample(from.key(sample));
  for (const std::size_t member : from.members_of(sample)) {
    Extent extent = from.extent(member);
    extent.offset = extent.offset - from.start_of(sample) + start;
    add_member(from.field(member), from.source(sample, member), extent, from.image(member),
               from.media(member));
  }
}

uint32_t IndexBuilder::add_string(std::string_view text) {
  const uint32_t number = narrow(string_ends_.size() / sizeof(uint64_t));
  text_ += text;
  put<uint64_t>(string_ends_, text_.size());
  return number;
}

[[gnu::flatten]] uint32_t IndexBuilder::intern_string(std::string_view text) {
  if (text.size() > max_shared_bytes) return add_string(text);
  std::pair<uint64_t, uint64_t> packed{0, text.size()};
  for (const char c : text) {
    packed = {(packed.first << 8) | (packed.second >> 56),
              (packed.second << 8) | static_cast<unsigned char>(c)};
  }
  if (const auto found = shared_strings_.find(packed); found != shared_strings_.end()) {
    return found->second;
  }
  return shared_strings_.emplace(packed, add_string(text)).first->second;
}

Index IndexBuilder::finish(uint64_t shard_bytes, uint32_t shard_crc) {
  using Section = std::pair<std::string_view, std::string_view>;
  std::vector sections{
      Section{encoding::samples_tag, samples_}, Section{encoding::members_tag, members_},
      Section{encoding::string_ends_tag, string_ends_}, Section{encoding::text_tag, text_},
      Section{encoding::image_sizes_tag, image_sizes_}};
  if (!media_.empty()) sections.emplace_back(encoding::media_tag, media_);
  if (!decoded_.empty()) sections.emplace_back(encoding::decoded_tag, decoded_);
  if (!seek_points_.empty()) sections.emplace_back(encoding::seek_points_tag, seek_points_);
  if (!is_own_tar_) sections.emplace_back(encoding::unpadded_tag, "");

  std::string out(encoding::magic);
  put(out, encoding::version);
  put(out, shard_crc);
  put(out, shard_bytes);
  put<uint64_t>(out, samples_.size() / encoding::sample_bytes);
  put(out, narrow(sections.size()));
  uint64_t offset = IndexHead::bytes + (sections.size() * encoding::section_entry_bytes);
  for (const auto& [tag, content] : sections) {
    out += tag;
    put(out, offset);
    put<uint64_t>(out, content.size());
    offset += content.size();
  }
  out.reserve(offset + sizeof(uint32_t));
  for (const auto& [tag, content] : sections) out += content;
  put(out, crc32c(as_bytes(out)));
  std::exchange(*this, IndexBuilder(is_own_tar_));  // assigning would keep the strings' memory
  return Index(std::move(out));
}

std::size_t IndexBuilder::sample_bytes(std::string_view key) {
  return encoding::sample_bytes + sizeof(uint64_t) + key.size();
}

std::size_t IndexBuilder::seek_points_bytes(std::uint64_t image_bytes) {
  const std::size_t points = jpeg::max_seek_points_bytes(image_bytes);
  // With their record, their string's end and the file's checksum.
  return points > 0 ? points + encoding::member_string_bytes + sizeof(uint64_t) + sizeof(uint32_t)
                    : 0;
}

std::size_t IndexBuilder::media_bytes() { return encoding::media_bytes; }

std::size_t IndexBuilder::member_bytes(std::string_view key, std::string_view source) {
  const auto own = static_cast<std::size_t>(source.end() - std::ranges::mismatch(source, key).in1);
  return encoding::member_bytes + (source.empty() ? 0 : encoding::image_sizes_bytes) +
         (own > max_shared_bytes ? sizeof(uint64_t) + own : 0);
}

}  // namespace shard
