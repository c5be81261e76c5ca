// Walks the nested features of TFDS, whose names joined by slashes are the columns.
#include "formats/tfrecord/tfds.h"

#include <fmt/format.h>

#include "formats/json/tree.h"

namespace shard::tfrecord {
namespace {

void find_unsigned(const json::JsonTree& feature, const std::string& column,
                   std::set<std::string>& found) {
  if (!feature.is_object()) return;
  if (json::member(feature, "dtype") == "uint64") found.insert(column);
  for (const auto& [key, part] : feature.items()) {
    if (key != "features") {
      find_unsigned(part, column, found);
      continue;
    }
    for (const auto& [name, inner] : part.items())
      find_unsigned(inner, column.empty() ? name : fmt::format("{}/{}", column, name), found);
  }
}

}  // namespace

std::set<std::string> unsigned_columns(std::string_view features) {
  std::set<std::string> found;
  find_unsigned(json::parse_tree(features), "", found);
  return found;
}

}  // namespace shard::tfrecord
