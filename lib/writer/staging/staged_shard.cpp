// Writes a staged shard's indexes, and checks on resuming that its files are intact.
#include "writer/staging/staged_shard.h"

#include <algorithm>
#include <cerrno>

#include "formats/common/crc32c.h"
#include "formats/index/dali.h"

namespace shard {
namespace {

/// Returns the file's checksum.
std::uint32_t write_dali_index(const Path& path, const Index& index, ShardType type) {
  const File file = File::create(path);
  std::uint64_t written = 0;
  std::uint32_t crc = 0;
  encode_dali_index(index, type, [&](std::string_view piece) {
    file.write(written, as_bytes(piece));
    written += piece.size();
    crc = crc32c(as_bytes(piece), crc);
  });
  file.sync();
  return crc;
}

std::array<Path, 3> files_of(const Path& folder, const ShardEntry& shard) {
  return {folder / staged_name(shard.name), folder / index_name(shard.name),
          folder / dali_name(shard.name)};
}

}  // namespace

StagedShard stage_indexes(const Path& folder, ShardEntry entry, const Index& index) {
  if (entry.has_dali_index()) {
    entry.dali_crc = write_dali_index(folder / dali_name(entry.name), index, entry.type);
  }
  write_file(folder / index_name(entry.name), index.encoded());
  entry.samples = index.samples();
  entry.index_crc = index.crc();
  entry.uncompressed_bytes = index.head().shard_bytes;
  entry.uncompressed_crc = index.head().shard_crc;
  if (entry.type.is_uncompressed())
    std::tie(entry.bytes, entry.crc) = std::tie(entry.uncompressed_bytes, entry.uncompressed_crc);

  StagedShard shard{std::move(entry)};
  std::vector<std::string_view> fields;
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    fields.clear();
    for (const std::size_t member : index.members_of(sample)) fields.push_back(index.field(member));
    shard.fields.add(fields, index.key(sample));
  }
  return shard;
}

Index load_staged_index(const Path& folder, const ShardEntry& shard) {
  std::optional<Index> index = load_index(folder, shard);
  if (!index) throw io_error(folder / index_name(shard.name), "open this file", ENOENT);
  return std::move(*index);
}

StagedTimes times_of(const Path& folder, const ShardEntry& shard) {
  StagedTimes times{};
  std::ranges::transform(files_of(folder, shard), times.begin(),
                         [](const Path& path) { return file_status(path).stamp.modified; });
  return times;
}

bool is_intact(const Job& job, const Path& folder, const ShardEntry& shard,
               const StagedTimes& times) {
  const auto [tar_path, index_path, dali_path] = files_of(folder, shard);
  const FileStatus tar = file_status(tar_path);
  const FileStatus index = file_status(index_path);
  const FileStatus dali = file_status(dali_path);
  if (tar.stamp.size != shard.bytes || index.stamp.size == 0) return false;
  if (shard.has_dali_index() && dali.type != FileType::file) return false;
  return (tar.stamp.modified == times[0] || crc_of_file(tar_path, &job) == shard.crc) &&
         (index.stamp.modified == times[1] || load_index_if_valid(folder, shard)) &&
         (!shard.has_dali_index() || dali.stamp.modified == times[2] ||
          crc_of_file(dali_path, &job) == shard.dali_crc);
}

}  // namespace shard
