// Tells a corpus from loose files by the names, the number and the sizes of its tables.
#include "reader/locate/corpus_files.h"

#include <algorithm>

#include "dataset/file_kind.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "reader/locate/foreign_shards.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

bool is_part_of_series(const Path& table) {
  return ShardName(table.filename().native()).total.has_value();
}

bool is_json_table(const Path& table) {
  return ascii_lower(table.filename().native()).find("json") != std::string::npos;
}

bool is_named_after_split(const Path& table) {
  return split_mentioned_in(table.filename().native()) != SplitKind::none;
}

bool are_large_tables(const std::vector<Path>& tables) {
  constexpr std::uint64_t min_mean_bytes = 16 << 20;
  std::uint64_t bytes = 0;
  for (const Path& table : tables) bytes += probe_status(table).stamp.size;
  return bytes / tables.size() >= min_mean_bytes;
}

}  // namespace

bool is_named_table(const Path& path) {
  const std::string name = path.filename();
  const FileKind kind = file_kind(name);
  const bool is_table =
      table_stem(name) || kind == FileKind::table ||
      (kind == FileKind::loose && !is_media_field(ascii_lower(name)) &&
       file_type(path) == FileType::file && begins_as_json_lines(*open_file(path)));
  return is_table && unsupported_format_in(folder_of(path)).empty();
}

bool is_corpus_folder(const FolderContents& contents) {
  constexpr std::size_t max_few_tables = 8;
  const UnreadFiles& files = contents.unread;
  const std::vector<Path>& tables = contents.tables;
  if (tables.empty() || !contents.is_loose() || files.is_cut_short || !files.shards.empty() ||
      files.tables.count != tables.size() || files.loose.count + files.unsupported.count > 0) {
    return false;
  }
  if (std::ranges::all_of(tables, is_part_of_series)) return true;
  const bool are_few = tables.size() <= max_few_tables;
  if (std::ranges::all_of(tables, is_json_table)) return are_few || are_large_tables(tables);
  return are_few && std::ranges::none_of(tables, is_json_table) &&
         (tables.size() == 1 || std::ranges::all_of(tables, is_named_after_split));
}

}  // namespace shard
