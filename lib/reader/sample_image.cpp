// Implements find_image() and recorded_image_sizes().
#include "reader/sample_image.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"

namespace shard {

std::optional<std::size_t> find_image(const Catalog& catalog, std::size_t shard, const Index& index,
                                      std::size_t sample, const ImageChoice& choice) {
  std::optional<std::size_t> found;
  for (const std::size_t member : index.members_of(sample)) {
    const std::string_view field = index.field(member);
    if (field == choice.ignored || !is_selected_image(field, choice.field)) continue;
    if (found && choice.allows_several) {
      if (!is_primary_image_field(field) || is_primary_image_field(index.field(*found))) continue;
    } else if (found) {
      throw Error(
          ErrorKind::usage, catalog.shard(shard).at({}, index.key(sample)),
          fmt::format("this sample has several images ({} and {}). Choose one with image_field=",
                      index.field(*found), field));
    }
    found = member;
  }
  return found;
}

RecordedSizes recorded_image_sizes(const Catalog& catalog, const ImageChoice& choice) {
  RecordedSizes recorded;
  recorded.sizes.reserve(catalog.samples());
  Location first;
  for (std::size_t shard = 0; shard < catalog.manifest().shards.size(); ++shard) {
    const std::shared_ptr<const Index> index = catalog.index(shard);
    for (std::size_t sample = 0; sample < index->samples(); ++sample) {
      if (!catalog.has(shard, sample)) continue;
      ImageSize& size = recorded.sizes.emplace_back();
      const std::optional<std::size_t> member = find_image(catalog, shard, *index, sample, choice);
      if (!member) continue;
      if (const std::optional<IndexedImage> image = index->image(*member))
        size = {image->width, image->height};
      else if (recorded.unrecorded++ == 0)
        first = catalog.shard(shard).at({}, index->key(sample));
    }
  }
  if (recorded.unrecorded == 0) return recorded;
  recorded.why_unrecorded.emplace(
      ErrorKind::usage, first,
      fmt::format(
          "the index has no size for this image ({} in all). Sizes are recorded when images "
          "are validated, so run `shardpack convert {} -o NEW --images check`, and load "
          "NEW. An image in a format that shardpack cannot decode never has a size",
          counted(recorded.unrecorded, "image"), shell_word(catalog.folder().native())));
  return recorded;
}

}  // namespace shard
