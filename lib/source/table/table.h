// Table: rows of cells, read from CSV, JSON, Parquet, Excel, COCO or a Label Studio export.
#pragma once

#include "formats/json/records.h"
#include "formats/table/layout.h"
#include "source/files/text_file.h"
#include "source/table/class_file.h"

namespace shard::table {

inline constexpr std::size_t max_row_bytes = json::max_record_bytes;

using TableCell = json::Property;

struct TableRow {
  std::uint64_t number = 0;  ///< The line of text, the row of a sheet, or the JSON record.
  std::vector<TableCell> cells;
  std::string fault;  ///< Why the row cannot be used, or empty.
  bool is_short = false;
};

/// Every call may throw Error.
class Table {
 public:
  /// Returns false to stop.
  using RowVisitor = std::function<bool(TableRow&)>;

  explicit Table(FileRange text) : text_(std::move(text)) {}
  virtual ~Table() = default;

  /// Starts from the first row each time.
  virtual void read(const Job& job, const RowVisitor& visit) const = 0;
  /// Whether the file names its columns.
  [[nodiscard]] virtual bool has_header() const { return true; }
  /// Null unless the table is delimited text.
  [[nodiscard]] virtual const csv::TableLayout* layout() const { return nullptr; }
  /// `line`, `row` or `record`: what TableRow::number counts.
  [[nodiscard]] virtual const char* unit() const { return "record"; }

  [[nodiscard]] const Path& name() const { return text_.name; }

 protected:
  [[nodiscard]] const FileRange& text() const { return text_; }

 private:
  FileRange text_;
};

/// Detects the format and any compression from the content.
std::unique_ptr<Table> open_table(FileRange file, const TextContext& context,
                                  const csv::Hints& hints);

/// Visits each image of a COCO file as a row of two cells: the file name, and the image's entry
/// with its annotations and their categories. `memory_bytes` bounds the sort that joins them.
/// Returns all categories, as a JSON list.
std::string read_coco(FileRange file, const TextContext& context, std::size_t memory_bytes,
                      const Table::RowVisitor& visit);

/// json::read_records(), with its failures as an Error that names the file.
void read_json(const Job& job, const FileRange& text, json::JsonShape shape,
               const std::function<bool(json::JsonRecord&)>& visit);

}  // namespace shard::table
