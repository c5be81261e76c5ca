#include "dataset/staged_shard.h"

#include <cerrno>

#include "formats/common/crc32c.h"
#include "formats/index/dali.h"

namespace shard {

StagedShard stage_indexes(const Path& work, std::string name, std::string split,
                          const Index& index) {
  const std::string dali = encode_dali_index(index);
  write_file(work / dali_name(name), dali);
  write_file(work / index_name(name), index.encoded());

  StagedShard shard{{.name = std::move(name),
                     .split = std::move(split),
                     .samples = index.samples(),
                     .bytes = index.head().shard_bytes,
                     .crc = index.head().shard_crc,
                     .index_crc = index.crc(),
                     .dali_crc = crc32c(as_bytes(dali))}};
  std::vector<std::string_view> fields;
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    fields.clear();
    for (const std::size_t member : index.members_of(sample)) fields.push_back(index.field(member));
    shard.fields.add(fields, index.key(sample));
  }
  return shard;
}

Index load_staged_index(const Path& work, const StagedShard& shard) {
  std::optional<Index> index = load_index(work, shard.entry);
  if (!index) throw io_error(work / index_name(shard.entry.name), "open it", ENOENT);
  return std::move(*index);
}

void rename_staged(const Path& work, StagedShard& shard, std::string name) {
  if (name == shard.entry.name) return;
  for (const auto file_name : {staged_name, index_name, dali_name}) {
    rename_file(work / file_name(shard.entry.name), work / file_name(name));
  }
  shard.entry.name = std::move(name);
}

}  // namespace shard
