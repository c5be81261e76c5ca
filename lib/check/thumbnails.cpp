#include "check/thumbnails.h"

#include <algorithm>
#include <utility>

#include "verify/plain_cursor.h"

namespace shard {
namespace {

constexpr std::uint32_t thumbnail_side = 160;

}  // namespace

void add_thumbnails(Job& job, const ShardSet& own, const ShardSet& other, audit::Auditor& auditor,
                    CheckResult& result) {
  std::vector<audit::WantedThumbnail> wanted = auditor.want_thumbnails(result);
  // A compressed shard can only be read forward.
  std::ranges::sort(wanted, {}, [](const audit::WantedThumbnail& one) {
    return std::tie(one.dossier.is_other, one.dossier.shard, one.dossier.picture_offset);
  });
  const ShardFile* open_shard = nullptr;
  std::optional<PlainCursor> cursor;
  std::string file;
  const audit::Dossier* read = nullptr;
  for (const auto& [dossier, jpeg] : wanted) {
    job.checkpoint();
    const ShardSet& set = dossier.is_other ? other : own;
    if (set.kind == InputKind::files) {
      file = read_file(dossier.where.path, image::max_file_bytes).value_or("");
    } else if (const ShardFile* shard = &set.shards[dossier.shard];
               shard != open_shard || read->picture_offset != dossier.picture_offset) {
      if (std::exchange(open_shard, shard) != shard) cursor.emplace(*shard);
      file.clear();
      cursor->read(dossier.picture_offset, dossier.picture_bytes,
                   [&](std::string_view part) { file += part; });
    }
    read = &dossier;
    *jpeg = auditor.inspector().examiner().thumbnail(file, dossier.where, thumbnail_side);
  }
  std::erase_if(result.audit.thumbnails, [](const auto& one) { return one.second.empty(); });
}

}  // namespace shard
