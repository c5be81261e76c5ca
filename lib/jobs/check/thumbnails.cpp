#include "jobs/check/thumbnails.h"

#include <algorithm>
#include <utility>

#include "reader/shard_cursor.h"

namespace shard {
namespace {

constexpr std::uint32_t thumbnail_side = 160;

}  // namespace

void add_thumbnails(Job& job, const ShardSet& own, const ShardSet& other, audit::Auditor& auditor,
                    CheckResult& result) {
  std::vector<audit::WantedThumbnail> wanted = auditor.want_thumbnails(result);
  // A compressed shard can only be read forward.
  std::ranges::sort(wanted, {}, [](const audit::WantedThumbnail& one) {
    return std::tie(one.record.is_other, one.record.shard, one.record.picture_offset);
  });
  const ShardFile* open_shard = nullptr;
  std::optional<ShardCursor> cursor;
  std::string file;
  const audit::SampleRecord* read = nullptr;
  for (const auto& [record, jpeg] : wanted) {
    job.checkpoint();
    const ShardSet& set = record.is_other ? other : own;
    if (set.kind == InputKind::files) {
      file = read_file(record.where.path, image::max_file_bytes).value_or("");
    } else if (const ShardFile* shard = &set.shards[record.shard];
               shard != open_shard || read->picture_offset != record.picture_offset) {
      if (std::exchange(open_shard, shard) != shard) cursor.emplace(*shard);
      file.clear();
      cursor->read(record.picture_offset, record.picture_bytes,
                   [&](std::string_view part) { file += part; });
    }
    read = &record;
    *jpeg = auditor.inspector().processor().thumbnail(file, record.where, thumbnail_side);
  }
  std::erase_if(result.audit.thumbnails, [](const auto& one) { return one.second.empty(); });
}

}  // namespace shard
