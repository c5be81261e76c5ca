// Follows a workbook's relationships to its parts, and chooses the sheet that is the table.
#include "formats/xlsx/workbook.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "formats/common/text.h"
#include "formats/xlsx/sheet.h"

namespace shard::xlsx {
namespace {

struct Relationship {
  std::string type;  ///< The last word of its URI, such as `worksheet`.
  std::filesystem::path target;
};

using Relationships = std::map<std::string, Relationship, std::less<>>;

PartReader require_part(const PartFinder& find_part, const std::filesystem::path& path) {
  PartReader part = find_part(path);
  if (!part) throw FormatError(fmt::format("its part {} is missing", path.native()));
  return part;
}

/// By id. `part` is empty for the relationships of the whole file.
Relationships relationships_of(const PartFinder& find_part, const std::filesystem::path& part) {
  const std::filesystem::path folder = part.parent_path();
  const pugi::xml_document list =
      parse_part(require_part(find_part, folder / "_rels" / (part.filename().native() + ".rels")));
  Relationships found;
  for (const pugi::xml_node entry : list.document_element().children()) {
    const std::filesystem::path target = folder / ascii_lower(attribute_named(entry, "Target"));
    found[std::string(attribute_named(entry, "Id"))] = {
        std::string(base_name(attribute_named(entry, "Type"))),
        target.lexically_normal().relative_path()};
  }
  return found;
}

std::filesystem::path target_of_type(const Relationships& relationships, std::string_view type) {
  for (const auto& [id, relationship] : relationships) {
    if (relationship.type == type) return relationship.target;
  }
  return {};
}

struct SheetWithData {
  std::string name;
  PartReader part;
  bool is_hidden = false;
};

std::vector<SheetWithData> sheets_with_data(const PartFinder& find_part, pugi::xml_node workbook,
                                            const Relationships& relationships) {
  std::vector<SheetWithData> sheets;
  for (const pugi::xml_node sheet : child_named(workbook, "sheets").children()) {
    if (!has_name(sheet, "sheet")) continue;
    const std::string_view state = attribute_named(sheet, "state");
    const bool is_hidden = !state.empty() && state != "visible";
    const auto found = relationships.find(attribute_named(sheet, "id"));
    if (found == relationships.end() && !is_hidden) throw FormatError("a sheet is missing");
    if (found == relationships.end() || found->second.type != "worksheet") continue;
    PartReader part = require_part(find_part, found->second.target);
    if (sheet_has_data(part))
      sheets.push_back({std::string(attribute_named(sheet, "name")), std::move(part), is_hidden});
  }
  return sheets;
}

/// Hidden sheets often hold the choices of drop-down lists, so one visible sheet is the table.
const SheetWithData& choose_sheet(const std::vector<SheetWithData>& sheets) {
  constexpr std::size_t max_listed_bytes = 200;
  if (sheets.size() == 1) return sheets.front();
  if (std::ranges::count(sheets, false, &SheetWithData::is_hidden) == 1)
    return *std::ranges::find(sheets, false, &SheetWithData::is_hidden);
  std::string names;
  for (const SheetWithData& sheet : sheets) names += (names.empty() ? "" : ", ") + sheet.name;
  throw UnsupportedWorkbook(fmt::format(
      "this workbook has {} sheets with data ({}), so it is unclear which one is the table. Hide "
      "or delete the other sheets, or save each sheet that you need as CSV",
      sheets.size(), clipped(names, max_listed_bytes)));
}

bool is_switched_on(pugi::xml_node workbook, std::string_view element, std::string_view name) {
  const std::string_view value = attribute_named(child_named(workbook, element), name);
  return value == "1" || value == "true";
}

}  // namespace

SheetChoice write_as_csv(const PartFinder& find_part, const CsvSink& write) {
  const std::filesystem::path path =
      target_of_type(relationships_of(find_part, {}), "officeDocument");
  const pugi::xml_document document =
      path.extension() == ".xml" ? parse_part(require_part(find_part, path)) : pugi::xml_document();
  const pugi::xml_node workbook = document.document_element();
  if (!has_name(workbook, "workbook")) {
    throw UnsupportedWorkbook(
        "this Office file is not an .xlsx workbook. Save the table as .xlsx or CSV");
  }
  const Relationships parts = relationships_of(find_part, path);
  const std::vector<SheetWithData> sheets = sheets_with_data(find_part, workbook, parts);
  if (sheets.empty()) return {};
  const SheetWithData& chosen = choose_sheet(sheets);
  const std::filesystem::path styles = target_of_type(parts, "styles");
  const SheetReader reader(
      {.strings = find_part(target_of_type(parts, "sharedStrings")),
       .styles = styles.empty() ? PartReader() : require_part(find_part, styles),
       .counts_from_1904 = is_switched_on(workbook, "workbookPr", "date1904"),
       .needs_calculation = is_switched_on(workbook, "calcPr", "fullCalcOnLoad")});
  reader.write_csv(chosen.part, write);

  SheetChoice choice{chosen.name};
  for (const SheetWithData& sheet : sheets) {
    if (&sheet != &chosen) choice.hidden.push_back(sheet.name);
  }
  return choice;
}

}  // namespace shard::xlsx
