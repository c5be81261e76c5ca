// Parses a class list in JSON or YAML: a list of names, or a mapping between names and ids.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/table/class_names.h"
#include "formats/table/csv.h"

namespace shard {
namespace {

using json::JsonTree;

/// Where Hugging Face's config.json, YOLO's data.yaml, COCO and others keep their classes.
constexpr auto class_list_keys =
    std::to_array<const char*>({"id2label", "names", "categories", "classes", "class_names",
                                "labels", "label2id", "class_to_idx"});

[[noreturn]] void refuse_shape() {
  throw FormatError(
      "this file is neither a list of class names nor a mapping between names and ids. Use a text "
      "file with one class name per line");
}

/// The first of these members that an object has, or else null.
const JsonTree& first_member(const JsonTree& value, std::initializer_list<const char*> names) {
  const auto* found =
      std::ranges::find_if(names, [&](const char* name) { return value.contains(name); });
  return json::member(value, found != names.end() ? *found : *names.begin());
}

/// A name, ImageNet's `["n01440764", "tench"]`, or an object with a name.
std::string class_name_in(const JsonTree& value) {
  const JsonTree& named = first_member(value, {"name", "class_name", "display_name", "label"});
  if (!named.is_null()) return json::text_of(named);
  if (value.is_object() && value.size() != 1) refuse_shape();
  if (!value.is_structured()) return value.is_null() ? "null" : json::text_of(value);
  std::string name;
  for (const JsonTree& part : value) {
    if (part.is_structured()) refuse_shape();
    name.append(name.empty() ? "" : " ").append(json::text_of(part));
  }
  return name;
}

std::vector<ClassEntry> entries_in(const JsonTree& tree) {
  if (!tree.is_structured()) refuse_shape();
  const auto id_in = [](const JsonTree& value) {
    return value.is_structured() ? std::nullopt : parse_unsigned(json::text_of(value));
  };
  // In torchvision's {"10": 1} for numbered folders, the key is the name.
  const bool has_id_values = std::ranges::all_of(tree, &JsonTree::is_number);
  std::vector<ClassEntry> entries;
  for (const auto& [key, value] : tree.items()) {
    if (tree.is_array() && value.is_array() && value.size() == 2 && value[0].is_number()) {
      entries.push_back({class_name_in(value[1]), id_in(value[0])});
    } else if (tree.is_array()) {
      const JsonTree& number =
          first_member(value, {"id", "class_id", "label_id", "category_id", "index"});
      entries.push_back({class_name_in(value), id_in(number)});
    } else if (const auto id = parse_unsigned(key); id && !has_id_values) {
      entries.push_back({class_name_in(value), id});
    } else {
      entries.push_back({key, id_in(value)});
      if (!entries.back().id) refuse_shape();
    }
    if (entries.back().id.has_value() != entries[0].id.has_value()) refuse_shape();
  }
  return entries;
}

ParsedClasses parse_class_tree(const JsonTree& document) {
  ParsedClasses parsed;
  const auto* key = std::ranges::find_if(class_list_keys, [&](const char* name) {
    return json::member(document, name).is_structured();
  });
  if (key != class_list_keys.end())
    parsed.notes.push_back(fmt::format("the classes were read from the key '{}'", *key));
  std::vector<ClassEntry>& entries = parsed.entries;
  entries = entries_in(key != class_list_keys.end() ? document[*key] : document);
  for (ClassEntry& entry : entries) entry.name = std::string(csv::unquoted(entry.name));
  const auto has_no_name = [](const ClassEntry& entry) { return entry.name.empty(); };
  if (std::ranges::any_of(entries, has_no_name) && !entries[0].id) {  // a placeholder
    for (std::size_t number = 0; number < entries.size(); ++number) entries[number].id = number;
  }
  std::erase_if(entries, has_no_name);
  if (entries.empty() || !entries[0].id) return parsed;

  std::ranges::stable_sort(entries, {}, &ClassEntry::id);
  if (const auto twin = std::ranges::adjacent_find(entries, {}, &ClassEntry::id);
      twin != entries.end()) {
    throw FormatError(
        fmt::format("the classes '{}' and '{}' have the same id. Give each class a unique id",
                    twin[0].name, twin[1].name));
  }
  if (entries.back().id >= entries.size() + max_unused_classes) {
    throw FormatError(
        fmt::format("the class ids leave more than {} numbers unused, which is the limit. Use a "
                    "text file with one class name per line",
                    max_unused_classes));
  }
  return parsed;
}

/// Every scalar is a string. `nodes_left` bounds what aliases can multiply.
JsonTree yaml_as_tree(const YAML::Node& node, int depth, std::size_t& nodes_left) {
  constexpr int max_yaml_depth = 3;
  if (nodes_left-- == 0)
    throw FormatError(
        "the YAML aliases expand to too much data. Write the class names without aliases");
  if (node.IsScalar()) return node.Scalar();
  JsonTree tree;
  if (depth == max_yaml_depth) return tree;
  for (const auto& item : node) {
    if (node.IsSequence()) {
      tree.push_back(yaml_as_tree(item, depth + 1, nodes_left));
    } else if (const std::string& key = item.first.Scalar(); tree.contains(key)) {
      throw FormatError(fmt::format("the key '{}' appears twice. Remove one of them", key));
    } else {
      tree[key] = yaml_as_tree(item.second, depth + 1, nodes_left);
    }
  }
  return tree;
}

JsonTree parse_yaml(const std::string& text) try {
  std::size_t nodes_left = text.size() + 1;
  return yaml_as_tree(YAML::Load(text), 0, nodes_left);
} catch (const YAML::Exception& error) {
  throw FormatError(fmt::format("this file is not valid YAML: line {}: {}. Fix that line",
                                error.mark.line + 1, error.msg));
}

}  // namespace

ParsedClasses parse_class_json(std::string_view text) {
  const JsonTree document = json::parse_tree(text);
  if (document.is_discarded())
    throw FormatError("this file is not valid JSON, or is nested too deeply");
  return parse_class_tree(document);
}

ParsedClasses parse_class_yaml(const std::string& text) {
  return parse_class_tree(parse_yaml(text));
}

std::vector<std::pair<std::string, std::string>> parse_yolo_splits(const std::string& text) {
  const JsonTree document = parse_yaml(text);
  std::vector<std::pair<std::string, std::string>> splits;
  if (!document.is_object()) return splits;
  for (const std::string key : {"train", "val", "valid", "validation", "test"}) {
    for (const auto& [typed, paths] : document.items()) {
      if (ascii_lower(typed) != key) continue;
      // Iterating over a string gives that string.
      for (const JsonTree& path : paths) {
        if (path.is_string() && !json::text_of(path).empty())
          splits.emplace_back(key.starts_with("val") ? "val" : key, json::text_of(path));
      }
    }
  }
  return splits;
}

}  // namespace shard
