// Implements recorded_media().
#include "reader/sample_media.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "formats/media/kind.h"

namespace shard {
namespace {

std::optional<std::size_t> find_recording(const ShardFile& shard, const Index& index,
                                          std::size_t sample, std::string_view wanted) {
  std::optional<std::size_t> found;
  for (const std::size_t member : index.members_of(sample)) {
    const std::string_view field = index.field(member);
    if (!is_recording_field(field) || (!wanted.empty() && field != wanted)) continue;
    if (found) {
      throw Error(ErrorKind::usage, shard.at({}, index.key(sample)),
                  fmt::format("this sample has several audio or video files ({} and {}). Choose "
                              "one with field=",
                              index.field(*found), field));
    }
    found = member;
  }
  return found;
}

}  // namespace

RecordedMedia recorded_media(const Catalog& catalog, std::string_view field) {
  RecordedMedia recorded;
  recorded.by_sample.reserve(catalog.samples());
  std::uint64_t unrecorded = 0;
  Location first;
  for (std::size_t number = 0; number < catalog.manifest().shards.size(); ++number) {
    const ShardFile shard = catalog.shard(number);
    const std::shared_ptr<const Index> index = catalog.index(number);
    for (std::size_t sample = 0; sample < index->samples(); ++sample) {
      if (!catalog.has(number, sample)) continue;
      const std::optional<std::size_t> member = find_recording(shard, *index, sample, field);
      recorded.by_sample.push_back(member ? index->media(*member) : std::nullopt);
      if (member && !recorded.by_sample.back() && unrecorded++ == 0)
        first = shard.at({}, index->key(sample));
    }
  }
  if (unrecorded == 0) return recorded;
  recorded.why_unrecorded.emplace(
      ErrorKind::usage, first,
      fmt::format(
          "the index has no duration for this file ({} in all). Durations are recorded when "
          "audio and video are validated, so run `shardpack convert {} -o NEW --media "
          "check`, and load NEW. A format that shardpack cannot validate never has one",
          counted(unrecorded, "file"), shell_word(catalog.folder().native())));
  return recorded;
}

}  // namespace shard
