// Reads class names from a manifest, from Parquet's metadata, and from TFDS's label files.
#include "reader/locate/class_names.h"

#include <sstream>

#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "formats/row/field_names.h"
#include "formats/row/row.h"
#include "parquet/component.h"

namespace shard {
namespace {

ClassLists lists_in_parquet(const ShardFile& shard) try {
  const std::unique_ptr<ReadableFile> file = shard.open();
  return parquet::open_rows(*file)->class_lists();
} catch (const FormatError&) {
  return {};  // scanning the shard will report the damage
}

/// TFDS writes a feature `objects/label` as `objects-label.labels.txt`.
ClassLists lists_of_tfds(const Path& folder) {
  constexpr std::string_view ending = ".labels.txt";
  ClassLists lists;
  if (file_type(folder / tfds_info_name) != FileType::file) return lists;
  for (const std::string& name : list_folder(folder)) {
    if (!name.ends_with(ending)) continue;
    std::string column = name.substr(0, name.size() - ending.size());
    std::ranges::replace(column, '-', '/');
    std::vector<std::string>& names =
        lists[row::field_for(row::clean_name(column), row::Kind::integer, true)];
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
  if (shard.type.is_parquet()) return lists_in_parquet(shard);
  return shard.type.format == Format::tfrecord ? lists_of_tfds(folder_of(shard.path))
                                               : ClassLists();
}

}  // namespace shard
