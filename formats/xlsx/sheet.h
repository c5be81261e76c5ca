// SheetReader: turns the cells of a worksheet into text, with the workbook's strings and styles.
#pragma once

#include "formats/xlsx/number_style.h"
#include "formats/xlsx/xml_parts.h"

namespace shard::xlsx {

/// Whether a cell has a value or a formula. Throws FormatError.
bool sheet_has_data(const PartReader& sheet);

/// Every call may throw FormatError or UnsupportedWorkbook.
class SheetReader {
 public:
  struct Options {
    PartReader strings;  ///< Either part may be missing.
    PartReader styles;
    bool counts_from_1904 = false;
    /// The workbook asks to be calculated when it is opened. XlsxWriter then stores 0 as a result.
    bool needs_calculation = false;
  };

  explicit SheetReader(Options options);

  void write_csv(const PartReader& sheet, const CsvSink& write) const;

 private:
  void read_strings();
  void read_styles();
  void write_row(pugi::xml_node row, std::uint64_t number, const CsvSink& write) const;
  [[nodiscard]] bool lacks_result(pugi::xml_node cell) const;
  [[nodiscard]] std::string cell_text(pugi::xml_node cell) const;
  [[nodiscard]] std::string shared_string(std::string_view number) const;

  Options options_;
  std::string strings_;
  std::vector<std::uint32_t> string_starts_{0};  ///< And the end of the last string.
  std::vector<NumberStyle> styles_;
};

}  // namespace shard::xlsx
