// Tells numbers, text and other JSON apart in the cells of a table.
#include "formats/row/text_cells.h"

#include "formats/common/text.h"
#include "formats/json/inspect.h"

namespace shard::row {
namespace {

/// `007`, `+1` and an id of 30 digits are text, since a number would not keep them as they are.
bool is_spelled_as_number(std::string_view text) {
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return false;
  return is_float(text) ? json::is_valid(text) : exact_integer(text).has_value();
}

Kind kind_of_value(const json::Property& value, bool is_untyped) {
  if (value.name == key_column) return Kind::text;
  if (value.is_string)
    return is_untyped && is_spelled_as_number(value.text) ? Kind::integer : Kind::text;
  const char first = value.text.front();
  if (!is_ascii_digit(first) && first != '-' && first != 'I') return Kind::json;
  // An integer of more than 64 bits stays JSON.
  const bool fits = is_float(value.text) || parse_unsigned(value.text) || exact_integer(value.text);
  return fits ? Kind::integer : Kind::json;
}

}  // namespace

void assign_text_cells(Row& row, std::span<const json::Property> values, bool is_untyped) {
  row.cells.clear();
  for (const json::Property& value : values) {
    if (value.is_missing() || (is_untyped && value.text.empty())) {
      row.cells.push_back({.name = value.name, .form = CellForm::null});
    } else {
      row.cells.push_back({value.name, kind_of_value(value, is_untyped), value.text});
    }
  }
}

}  // namespace shard::row
