// Gives a cell the type and the name that follow from the facts of its column.
#include <fmt/format.h>

#include <utility>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/json/records.h"
#include "formats/row/column_facts.h"
#include "formats/row/field_names.h"

namespace shard::row {
namespace {

std::string json_list(std::span<const std::string_view> strings) {
  std::string list = "[";
  for (const std::string_view text : strings)
    json::put_string(list.append(list.size() > 1 ? "," : ""), valid_utf8(text));
  return list + ']';
}

std::string list_as_json(const Cell& cell) {
  if (cell.kind != Kind::bytes) return '[' + cell.decoded.value_or("") + ']';
  std::span<const std::string_view> rest = strings_of(cell);
  if (cell.form == CellForm::feature) return json_list(rest);
  std::string list = "[";
  for (const std::size_t count : cell.steps) {
    list.append(list.size() > 1 ? "," : "").append(json_list(rest.first(count)));
    rest = rest.subspan(count);
  }
  return list + ']';
}

/// A row without a path takes the extension that the paths of like files have.
std::string file_extension(const ColumnFacts& facts, const Cell& cell) {
  if (!cell.extension.empty()) return cell.extension;
  const std::string_view suggested = audio_or_video_extension(cell.content());
  if (const auto found = facts.extensions.find(suggested); found != facts.extensions.end())
    return found->second;
  return suggested.empty() && facts.extensions.size() == 1 ? facts.extensions.begin()->second
                                                           : std::string(suggested);
}

/// Appends the fields of one row.
struct FieldMaker {
  std::vector<Cell>& fields;
  bool is_keyed;

  void add(Cell cell, const ColumnFacts& facts) const {
    const std::string name = cell.column.empty() ? facts.stem : clean_name(cell.name);
    if (cell.column.empty()) cell.column = std::move(cell.name);
    const bool is_feature = cell.form == CellForm::feature || cell.form == CellForm::sequence;
    if (is_absent(cell)) {
      if (cell.form == CellForm::null) return;
      if (facts.kinds != 0 && !(is_list(facts) && common_kind(facts) == Kind::json)) return;
      cell.kind = Kind::json;
      cell.decoded = "[]";
    } else if (is_feature && cell.kind == Kind::bytes && has(facts, ColumnFacts::binary) &&
               (is_list(facts) || cell.count != 1)) {
      add_files(name, cell, facts);
      return;
    } else if (is_feature && (is_list(facts) || cell.count != 1)) {
      cell.decoded = list_as_json(cell);
      cell.kind = Kind::json;
    } else if (const Kind kind = common_kind(facts).value_or(cell.kind); kind != cell.kind) {
      if (kind == Kind::json && cell.kind != Kind::integer) {
        const std::string text = valid_utf8(cell.content());
        json::put_string(cell.decoded.emplace(), text);
      }
      cell.kind = kind;
    }
    add_named(name, std::move(cell), facts);
  }

  void add_files(const std::string& name, const Cell& list, const ColumnFacts& facts) const {
    const std::span<const std::string_view> strings = strings_of(list);
    const auto add_file = [&](const std::string& element, std::size_t number) {
      add_named(element, {.stored = strings[number], .column = list.column}, facts);
    };
    if (list.form == CellForm::feature) {
      for (std::size_t i = 0; i < strings.size(); ++i) add_file(fmt::format("{}_{}", name, i), i);
    }
    const bool is_nested = has(facts, ColumnFacts::nested_list);
    for (std::size_t step = 0, next = 0; step < list.steps.size(); ++step) {
      const std::string element = fmt::format("{}_{}", name, step);
      for (std::size_t i = 0; i < list.steps[step]; ++i)
        add_file(is_nested ? fmt::format("{}_{}", element, i) : element, next++);
    }
  }

  void add_named(const std::string& name, Cell cell, const ColumnFacts& facts) const {
    cell.name = cell.kind == Kind::bytes ? bytes_field(name, cell, facts)
                                         : field_for(name, cell.kind, facts.may_be_bare);
    fields.push_back(std::move(cell));
  }

  [[nodiscard]] std::string bytes_field(const std::string& name, const Cell& cell,
                                        const ColumnFacts& facts) const {
    const bool is_file = cell.form == CellForm::file;
    if (is_keyed && !is_file) return name;
    // An image that we encoded must not take a name that claims another format.
    const std::optional<ImageFormat> claimed = image_format_of(name);
    if (claimed && (!cell.decoded || claimed == sniff_image(cell.content()))) return name;
    if (!is_file && role_of(name) == "txt") return field_for(name, Kind::bytes, facts.may_be_bare);
    if (is_file || holds_images(facts)) {
      if (const std::string_view extension = image_extension(cell.content()); !extension.empty())
        return image_field_for(name, extension, facts.may_be_bare);
    }
    if (!is_file || name.find('.') != std::string::npos) return name;
    const std::string extension = file_extension(facts, cell);
    if (image_format_of(extension)) return image_field_for(name, extension, facts.may_be_bare);
    return extension.empty() || extension == name ? name : name + '.' + extension;
  }
};

}  // namespace

void add_fields(std::vector<Cell>& fields, Cell cell, const ColumnFacts& facts, bool is_keyed) {
  FieldMaker{fields, is_keyed}.add(std::move(cell), facts);
}

}  // namespace shard::row
