// Reads class names from a manifest, from a schema's metadata, and from TFDS's label files.
#include "reader/locate/class_names.h"

#include <algorithm>
#include <sstream>

#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "formats/row/field_names.h"
#include "formats/row/row.h"
#include "reader/row_readers.h"

namespace shard {
namespace {

ClassLists lists_in_schema(const ShardFile& shard) try {
  const std::unique_ptr<ReadableFile> file = shard.open();
  return open_row_reader(shard.type.format, *file, shard.key_stem)->class_lists();
} catch (const FormatError&) {
  return {};  // scanning the shard will report the damage
}

/// TFDS writes a feature `objects/label` as `objects-label.labels.txt`.
ClassLists lists_of_tfds(const Path& folder) {
  constexpr std::string_view ending = ".labels.txt";
  ClassLists lists;
  if (file_type(folder / tfds_info_name) != FileType::file) return lists;
  std::map<std::string, std::string> files;  // by column
  for (const std::string& name : list_folder(folder)) {
    if (!name.ends_with(ending)) continue;
    std::string column = name.substr(0, name.size() - ending.size());
    std::ranges::replace(column, '-', '/');
    files[row::clean_name(column)] = name;
  }
  const bool may_be_bare = std::ranges::count_if(files, [](const auto& file) {
                             return row::role_of(file.first) == "cls";
                           }) == 1;
  for (const auto& [column, name] : files) {
    std::vector<std::string>& names =
        lists[row::field_for(column, row::Kind::integer, may_be_bare)];
    std::istringstream lines(read_file(folder / name, max_manifest_bytes).value_or(""));
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty()) names.push_back(valid_utf8(line));
    }
  }
  return lists;
}

}  // namespace

ClassLists class_lists(const ShardFile& shard) {
  if (shard.manifest) {
    if (shard.manifest->classes.empty()) return {};
    return {{"cls", shard.manifest->classes}};
  }
  if (shard.type.has_row_reader()) return lists_in_schema(shard);
  return shard.type.format == Format::tfrecord ? lists_of_tfds(folder_of(shard.path))
                                               : ClassLists();
}

/// Parquet and Arrow have their names in each shard, and the other formats beside their shards.
bool share_class_lists(const ShardFile& one, const ShardFile& other) {
  return one.manifest == other.manifest &&
         (one.manifest || (!one.type.has_row_reader() && one.type.format == other.type.format &&
                           one.path.parent_path() == other.path.parent_path()));
}

}  // namespace shard
