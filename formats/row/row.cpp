// The rules that give a column its field name, and a field its column type.
#include "formats/row/row.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "formats/common/text.h"
#include "formats/media/kind.h"

namespace shard::row {
namespace {

using Name = std::string_view;

/// Columns with these names become a bare `jpg`, `cls` or `txt`, which loaders look for.
constexpr auto image_names = std::to_array<Name>({"image", "img", "image_encoded", "image_raw"});
constexpr auto label_names = std::to_array<Name>({"label", "class", "image_class_label"});
constexpr auto text_names = std::to_array<Name>({"text", "caption"});

/// In the order of ImageFormat, and of Kind.
constexpr std::array image_extensions{"jpg",  "png",  "webp", "gif", "bmp", "tif",
                                      "avif", "heic", "jxl",  "jp2", "ppm"};
constexpr std::array kind_extensions{"", "cls", "txt", "json", "npy", "pkl"};

/// A field lies in a member's base name, in lower case.
std::string as_field(Name column) {
  std::string field = ascii_lower(column);
  std::ranges::replace(field, '/', '_');
  std::ranges::replace(field, '\0', '_');
  return field.empty() ? "column" : field;
}

std::string with_extension(const std::string& name, Name extension, bool is_usual) {
  return is_usual ? std::string(extension) : name + '.' + std::string(extension);
}

}  // namespace

Kind kind_of(std::string_view field) {
  const Name extension = extension_of(field);
  if (extension == "cls" || extension == "cls2") return Kind::integer;
  if (extension == "txt" || (extension == "text" && field != extension)) return Kind::text;
  if (extension == "json") return Kind::json;
  if (extension == "npy") return Kind::array;
  return extension == "pkl" ? Kind::pickle : Kind::bytes;
}

std::vector<Column> columns_for(std::span<const std::string> fields,
                                std::span<const std::string> raw) {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (const std::string& field : fields) {
    // Arrays and pickles stay files: a reader would unpickle a column that said what it is.
    const Kind kind = kind_of(field);
    columns.push_back({field, kind > Kind::json || is_one_of(field, raw) ? Kind::bytes : kind});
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

std::string field_for(std::string_view column, Kind kind, std::string_view content, bool keyed) {
  std::string name = as_field(column);
  if (kind == Kind::bytes) {
    if (keyed || media_kind(name) == MediaKind::image) return name;
    if (is_one_of(name, text_names)) return "txt";  // TFRecord has no type for text
    const std::optional<ImageFormat> format = sniff_image(content);
    // The signatures of these two are short enough to begin any text.
    const bool is_sure = format != ImageFormat::bmp && format != ImageFormat::netpbm;
    const bool is_usual = is_one_of(name, image_names);
    if (!format || (!is_sure && !is_usual)) return name;
    return with_extension(name, image_extensions.at(static_cast<std::size_t>(*format)), is_usual);
  }
  if (kind_of(name) == kind || (kind == Kind::text && kind_of(name) == Kind::json)) return name;
  return with_extension(name, kind_extensions.at(static_cast<std::size_t>(kind)),
                        (kind == Kind::integer && is_one_of(name, label_names)) ||
                            (kind == Kind::text && is_one_of(name, text_names)));
}

void name_fields(Row& row, bool are_fields) {
  row.key.reset();
  const auto key = std::ranges::find(row.cells, key_column, &Cell::name);
  if (key != row.cells.end() && !key->decoded) {
    row.key = key->stored;
    row.cells.erase(key);
  }
  if (row.cells.empty()) throw FormatError("it holds no value");

  std::vector<std::string> fields;
  fields.reserve(row.cells.size());
  for (const Cell& cell : row.cells) {
    fields.push_back(
        field_for(cell.name, cell.kind, cell.content(), are_fields || row.key.has_value()));
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    // Of `text` and `caption`, neither can be the bare `txt`.
    std::string& name = row.cells[i].name;
    const bool is_ambiguous = as_field(name) != fields[i] && fields[i].find('.') == Name::npos &&
                              std::ranges::count(fields, fields[i]) > 1;
    name = is_ambiguous ? as_field(name) + '.' + fields[i] : fields[i];
  }
  std::ranges::sort(row.cells, {}, &Cell::name);
  const auto duplicate = std::ranges::adjacent_find(row.cells, {}, &Cell::name);
  if (duplicate != row.cells.end()) {
    throw FormatError(
        fmt::format("two of its columns would both be the field {}", duplicate->name));
  }
}

}  // namespace shard::row
