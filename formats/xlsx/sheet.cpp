// Reads a workbook's shared strings and styles, and writes the rows of a worksheet as CSV.
#include "formats/xlsx/sheet.h"

#include <fmt/format.h>

#include <map>

#include "formats/common/text.h"

namespace shard::xlsx {
namespace {

/// These two are Excel's own limits.
constexpr std::uint64_t max_sheet_rows = 1 << 20;
constexpr std::uint64_t max_sheet_columns = 1 << 14;
constexpr std::size_t max_string_bytes = 256 << 20;
constexpr std::size_t max_styles = 1'000'000;

void for_each_row(const PartReader& sheet, const std::function<bool(pugi::xml_node)>& visit) {
  if (!for_each_element(sheet, "sheetData", "row", visit))
    throw FormatError("a sheet has no list of rows");
}

bool cell_has_data(pugi::xml_node cell) {
  return !child_named(cell, "v").text().empty() || !child_named(cell, "f").empty() ||
         !string_text(child_named(cell, "is")).empty();
}

/// 28 for `AB7`. A cell without a reference follows the previous one.
std::uint64_t column_number(std::string_view reference, std::uint64_t previous) {
  std::uint64_t number = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (letter < 'A' || letter > 'Z') break;
    number = (26 * number) + static_cast<std::uint64_t>(letter - 'A' + 1);
  }
  return reference.empty() ? previous + 1 : number;
}

std::string cell_name(std::uint64_t column, std::uint64_t row) {
  std::string letters;
  for (; column > 0; column = (column - 1) / 26)
    letters.insert(letters.begin(), static_cast<char>('A' + ((column - 1) % 26)));
  return letters + std::to_string(row);
}

std::string as_csv_cell(std::string text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos && !text.starts_with(' ') &&
      !ascii_lower(text.substr(0, 4)).starts_with("sep="))
    return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

void require_few_styles(std::size_t count) {
  if (count <= max_styles) return;
  throw UnsupportedWorkbook("this workbook has more than 1,000,000 styles. Save the table as CSV");
}

}  // namespace

bool sheet_has_data(const PartReader& sheet) {
  bool has_data = false;
  for_each_row(sheet, [&](pugi::xml_node row) {
    has_data = !row.find_child(cell_has_data).empty();
    return !has_data;
  });
  return has_data;
}

SheetReader::SheetReader(Options options) : options_(std::move(options)) {
  if (options_.strings) read_strings();
  if (options_.styles) read_styles();
}

void SheetReader::read_strings() {
  for_each_element(options_.strings, "sst", "si", [&](pugi::xml_node item) {
    const std::string text = string_text(item);
    const std::size_t bytes = strings_.size() + text.size();
    if (bytes + (sizeof(std::uint32_t) * string_starts_.size()) > max_string_bytes) {
      throw UnsupportedWorkbook(fmt::format(
          "the texts in this workbook are larger than the limit of {} MiB. Save the table as CSV",
          max_string_bytes >> 20));
    }
    // Doubling a large string would need its memory twice.
    if (bytes > max_string_bytes / 16) strings_.reserve(max_string_bytes);
    strings_ += text;
    string_starts_.push_back(static_cast<std::uint32_t>(bytes));
    return true;
  });
}

void SheetReader::read_styles() {
  const auto id_of = [](pugi::xml_node node) {
    return parse_unsigned(attribute_named(node, "numFmtId")).value_or(0);
  };
  std::map<std::uint64_t, NumberStyle> custom;
  for_each_element(options_.styles, "numFmts", "numFmt", [&](pugi::xml_node format) {
    custom[id_of(format)] = style_of_code(attribute_named(format, "formatCode"));
    require_few_styles(custom.size());
    return true;
  });
  for_each_element(options_.styles, "cellXfs", "xf", [&](pugi::xml_node style) {
    const auto found = custom.find(id_of(style));
    styles_.push_back(found != custom.end() ? found->second : built_in_style(id_of(style)));
    require_few_styles(styles_.size());
    return true;
  });
}

void SheetReader::write_csv(const PartReader& sheet, const CsvSink& write) const {
  std::uint64_t previous = 0;
  for_each_row(sheet, [&](pugi::xml_node row) {
    const std::uint64_t number = parse_unsigned(attribute_named(row, "r")).value_or(previous + 1);
    if (number <= previous || number > max_sheet_rows)
      throw FormatError(fmt::format("row {} is out of order or out of range", number));
    write(std::string(number - previous - 1, '\n'));
    write_row(row, number, write);
    previous = number;
    return true;
  });
}

void SheetReader::write_row(pugi::xml_node row, std::uint64_t number, const CsvSink& write) const {
  std::uint64_t previous = 0;
  std::uint64_t written = 1;
  for (const pugi::xml_node cell : row.children()) {
    if (!has_name(cell, "c")) continue;
    const std::uint64_t column = column_number(attribute_named(cell, "r"), previous);
    if (column <= previous || column > max_sheet_columns)
      throw FormatError(fmt::format("a cell in row {} is out of order or out of range", number));
    previous = column;
    if (lacks_result(cell)) {
      throw UnsupportedWorkbook(fmt::format(
          "the formula in cell {} has not been calculated. Open the workbook in Excel or "
          "LibreOffice, recalculate it and save it, or write values in place of formulas",
          cell_name(column, number)));
    }
    std::string text = cell_text(cell);
    if (text.empty()) continue;
    write(std::string(column - written, ',') + as_csv_cell(std::move(text)));
    written = column;
  }
  write("\n");
}

bool SheetReader::lacks_result(pugi::xml_node cell) const {
  if (child_named(cell, "f").empty()) return false;
  const std::string_view type = attribute_named(cell, "t");
  const pugi::xml_node result = child_named(cell, "v");
  if (type == "str" || type == "inlineStr") return type == "str" && result.empty();
  const std::string_view value = result.child_value();
  return value.empty() || (options_.needs_calculation && value == "0" && type.empty());
}

std::string SheetReader::cell_text(pugi::xml_node cell) const {
  const std::string_view type = attribute_named(cell, "t");
  if (type == "inlineStr") return string_text(child_named(cell, "is"));
  std::string value = element_text(child_named(cell, "v"));
  if (value.empty() || type == "str" || type == "e") return value;
  if (type == "s") return shared_string(value);
  if (type == "b") return value == "0" || value == "false" ? "FALSE" : "TRUE";
  if (type == "d") {
    std::ranges::replace(value, 'T', ' ');
    return value;
  }
  const std::uint64_t style = parse_unsigned(attribute_named(cell, "s")).value_or(0);
  return number_text(value, style < styles_.size() ? styles_[style] : NumberStyle(),
                     options_.counts_from_1904);
}

std::string SheetReader::shared_string(std::string_view number) const {
  const std::uint64_t index = parse_unsigned(number).value_or(UINT64_MAX);
  if (index >= string_starts_.size() - 1) throw FormatError("the text of a cell is missing");
  return strings_.substr(string_starts_[index], string_starts_[index + 1] - string_starts_[index]);
}

}  // namespace shard::xlsx
