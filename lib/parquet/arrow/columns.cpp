// Reads Hugging Face's metadata and our own: class names, and the fields of renamed columns.
#include "parquet/arrow/columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <set>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/row/field_names.h"
#include "parquet/arrow/bridge.h"

namespace shard::parquet {
namespace {

using json::JsonTree;

JsonTree metadata_json(const arrow::KeyValueMetadata* notes, const char* key) {
  return notes != nullptr && notes->Contains(key) ? json::parse_tree(take(notes->Get(key)))
                                                  : JsonTree();
}

bool is_list_of_strings(const JsonTree& tree) {
  return tree.is_array() && std::ranges::all_of(tree, &JsonTree::is_string);
}

bool is_class_label(const JsonTree& feature) {
  return feature.contains("names") && is_list_of_strings(feature["names"]);
}

/// A tool that replaces the numbers of a ClassLabel with their names may leave its metadata.
bool holds_text(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DICTIONARY) return arrow::is_string(type.id());
  return holds_text(*static_cast<const arrow::DictionaryType&>(type).value_type());
}

/// The first ClassLabel in a feature, at any depth. Null if there is none.
const JsonTree* find_class_label(const JsonTree& feature) {
  if (is_class_label(feature)) return &feature;
  if (!feature.is_structured()) return nullptr;
  for (const JsonTree& part : feature) {
    if (const JsonTree* found = find_class_label(part)) return found;
  }
  return nullptr;
}

/// The column `cls` or `label`, or else the only ClassLabel column. Empty if it has no names.
std::string label_column(const JsonTree& features, const arrow::Schema& schema) {
  const std::vector<std::string> columns = schema.field_names();
  std::vector<std::string> named;
  for (const auto& column : schema.fields()) {
    if (features.contains(column->name()) && is_class_label(features[column->name()]) &&
        !holds_text(*column->type()))
      named.push_back(column->name());
  }
  for (const char* usual : {"cls", "label"}) {
    if (is_one_of(usual, columns)) return is_one_of(usual, named) ? usual : "";
  }
  if (named.size() == 1) return named.front();
  std::erase_if(named,
                [](const auto& name) { return row::role_of(row::clean_name(name)) != "cls"; });
  return named.size() == 1 ? named.front() : "";
}

bool is_as_we_write(const arrow::DataType& type, const std::string& field) {
  const row::Kind kind = row::kind_of(field);
  if (row::clean_name(field) != field) return false;
  if (type.id() == arrow::Type::INT64) return kind == row::Kind::integer;
  if (type.id() == arrow::Type::STRING) return kind == row::Kind::text || kind == row::Kind::json;
  return type.id() == arrow::Type::BINARY ||
         type.Equals(arrow::struct_({{"bytes", arrow::binary()}, {"path", arrow::utf8()}}));
}

std::string time_zone_in(const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP) {
    const std::string& zone = static_cast<const arrow::TimestampType&>(type).timezone();
    return is_one_of(zone, std::array{"UTC", "Etc/UTC", "+00:00"}) ? "" : zone;
  }
  for (const auto& field : type.fields()) {
    if (std::string zone = time_zone_in(*field->type()); !zone.empty()) return zone;
  }
  return "";
}

JsonTree hugging_face_features(const arrow::KeyValueMetadata* notes) {
  const JsonTree described = metadata_json(notes, hugging_face_key);
  const JsonTree::json_pointer place("/info/features");
  return described.is_object() && described.contains(place) ? described[place] : JsonTree();
}

/// `name`, or if that is taken, `stem` with a number: Parquet allows one name twice.
std::string take_free_name(std::string name, const std::string& stem,
                           std::set<std::string>& taken) {
  for (int number = 2; !taken.insert(name).second; ++number)
    name = stem + '_' + std::to_string(number);
  return name;
}

}  // namespace

FileColumns::FileColumns(const arrow::Schema& schema, const arrow::KeyValueMetadata* notes)
    : names(schema.field_names()), shared_fields(names.size()) {
  const JsonTree features = hugging_face_features(notes);
  const JsonTree renamed = metadata_json(notes, own_key);
  const std::string labels = label_column(features, schema);
  is_ours = renamed.is_object() && !names.empty() && names.front() == row::key_column &&
            schema.field(0)->type()->id() == arrow::Type::STRING;

  std::set<std::string> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const arrow::Field& column = *schema.field(static_cast<int>(i));
    std::string& name = names[i];
    const JsonTree own = renamed.contains(name) ? renamed[name] : JsonTree();
    if (own.is_string()) name = own;
    if (is_list_of_strings(own)) shared_fields[i] = own;
    if (!labels.empty() && column.name() == labels) name = "cls";
    name = take_free_name(name, column.name(), taken);
    is_ours = is_ours && (i == 0 || is_as_we_write(*column.type(), name));

    if (std::string zone = time_zone_in(*column.type()); !zone.empty()) time_zones[name] = zone;
    if (!features.contains(column.name()) || holds_text(*column.type())) continue;
    const JsonTree& feature = features[column.name()];
    if (const JsonTree* found = find_class_label(feature)) {
      const row::Kind kind = found == &feature ? row::Kind::integer : row::Kind::json;
      class_lists[row::field_for(row::clean_name(name), kind, false)] = (*found)["names"];
    }
  }
}

}  // namespace shard::parquet
