// Finds the values of named keys in a JSON document, such as the annotator of a task.

#include <algorithm>

#include "formats/json/inspect.h"
#include "formats/json/tree.h"

namespace shard::json {
namespace {

using Matches = std::vector<std::string>;

/// Some exports give a user as an object.
std::string name_of(const JsonTree& value) {
  for (const char* key : {"email", "name", "id"}) {
    if (!member(value, key).is_null()) return text_of(value[key]);
  }
  return text_of(value);
}

void collect(const JsonTree& value, std::string_view path, Matches& values) {
  if (value.is_array()) {
    for (const JsonTree& element : value) {
      if (member(element, "was_cancelled") != true) collect(element, path, values);
    }
  } else if (path.empty()) {
    values.push_back(name_of(value));
  } else if (const std::size_t dot = path.find('.');
             dot == std::string_view::npos || value.contains(path)) {
    collect(member(value, path), {}, values);
  } else {
    collect(member(value, path.substr(0, dot)), path.substr(dot + 1), values);
  }
}

Matches values_at(const JsonTree& value, std::string_view path) {
  Matches values;
  collect(value, path, values);
  if (std::ranges::all_of(values, &std::string::empty)) values.clear();
  return values;
}

Matches find(const JsonTree& document, std::string_view name) {
  Matches values = values_at(document, name);
  if (!document.is_object()) return values;
  for (auto item = document.begin(); values.empty() && item != document.end(); ++item) {
    if (item.key() != "drafts" && item.key() != "predictions") values = values_at(*item, name);
  }
  // Label Studio's short exports say `annotator` where the full ones say `completed_by`.
  return values.empty() && name == "annotator" ? find(document, "completed_by") : values;
}

}  // namespace

std::vector<Matches> look_up(std::string_view text, std::span<const std::string> names) {
  JsonTree document = parse_tree(text);
  if (document.is_discarded()) document = parse_tree(replace_non_finite(text, "null"));
  std::vector<Matches> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(find(document, name));
  return found;
}

}  // namespace shard::json
