// Gives a field its column, and reads the columns that describe our own rows.
#include "formats/row/row.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/common/text.h"
#include "formats/image/sniff.h"

namespace shard::row {

Kind kind_of(std::string_view field) {
  const std::string_view extension = extension_of(field);
  if (extension == "cls" || extension == "cls2") return Kind::integer;
  if (extension == "txt" || (extension == "text" && field != extension)) return Kind::text;
  if (extension == "json") return Kind::json;
  if (extension == "npy") return Kind::array;
  return extension == "pkl" ? Kind::pickle : Kind::bytes;
}

std::string_view shared_column_for(std::string_view field) {
  if (!image_format_of(field)) return {};
  const std::size_t dot = field.rfind('.');
  return dot == std::string_view::npos ? "image" : field.substr(0, dot);
}

std::vector<Column> columns_for(std::span<const std::string> fields,
                                std::span<const std::string> raw,
                                std::span<const std::string> shared) {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (const std::string& field : fields) {
    // Arrays and pickles stay files: a reader would unpickle a column that said what it is.
    const Kind kind = kind_of(field);
    columns.push_back({field, kind > Kind::json || is_one_of(field, raw) ? Kind::bytes : kind});
    if (const std::string_view name = shared_column_for(field); is_one_of(name, shared))
      columns.back().shared = name;
  }
  return columns;
}

std::optional<std::int64_t> exact_integer(std::string_view text) {
  std::int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text ? std::optional(value) : std::nullopt;
}

std::string float_text(double value, bool is_single) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::string text =
      is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

void take_own_columns(Row& row) {
  row.key.reset();
  const auto is_one_string = [](const Cell& cell) {
    return !cell.decoded && cell.count == 1 &&
           (cell.kind == Kind::bytes || cell.kind == Kind::text) &&
           (cell.form == CellForm::value || cell.form == CellForm::feature);
  };
  const auto key = std::ranges::find(row.cells, key_column, &Cell::name);
  if (key == row.cells.end() || !is_one_string(*key)) return;
  row.key = key->stored;
  row.cells.erase(key);

  for (auto note = row.cells.begin(); note != row.cells.end();) {
    auto image = row.cells.end();
    if (note->name.ends_with(field_column_suffix) && is_one_string(*note)) {
      const std::string_view column = shared_column_for(note->stored);
      if (note->name == std::string(column).append(field_column_suffix))
        image = std::ranges::find(row.cells, column, &Cell::name);
    }
    if (image == row.cells.end()) {
      ++note;
      continue;
    }
    image->column = image->name;
    image->name = note->stored;
    note = row.cells.erase(note);
  }
}

void encode_types(Row& row) {
  for (Cell& cell : row.cells) {
    std::string name(1, '\0');  // begins no field
    put(name, static_cast<std::uint8_t>(cell.kind));
    put(name, static_cast<std::uint8_t>(cell.form));
    put_text(name, cell.column);
    put_text(name, cell.extension);
    cell.name = name + cell.name;
  }
}

void decode_types(Row& row) {
  for (Cell& cell : row.cells) {
    if (!cell.name.starts_with('\0')) continue;
    ByteReader name(std::string_view(cell.name).substr(1));
    cell.kind = static_cast<Kind>(name.get<std::uint8_t>());
    cell.form = static_cast<CellForm>(name.get<std::uint8_t>());
    if (cell.form == CellForm::damaged) throw FormatError(std::string(cell.stored));
    cell.column = name.get_text();
    cell.extension = name.get_text();
    cell.name = std::string(name.rest());
  }
}

}  // namespace shard::row
