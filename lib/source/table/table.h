// Rows of cells, whatever the format that they were saved in.
#pragma once

#include "formats/json/records.h"
#include "formats/table/layout.h"
#include "source/files/text_file.h"

namespace shard::table {

inline constexpr std::size_t max_row_bytes = json::max_record_bytes;

using Cell = json::Property;

struct Row {
  std::uint64_t number = 0;  ///< Its line in delimited text, and its place among the rows in JSON.
  std::vector<Cell> cells;
  std::string fault;  ///< Why it cannot be used, if so.
  bool is_short = false;
};

/// Every call may throw Error.
class Table {
 public:
  /// Returns false to stop.
  using Visit = std::function<bool(Row&)>;

  explicit Table(FileRange text) : text_(std::move(text)) {}
  virtual ~Table() = default;

  /// From the first row, each time.
  virtual void read(const Job& job, const Visit& visit) const = 0;
  /// Whether it names its columns itself.
  [[nodiscard]] virtual bool has_header() const { return true; }
  /// `line` or `record`: what Row::number counts.
  [[nodiscard]] virtual const char* unit() const { return "record"; }

  [[nodiscard]] const Path& name() const { return text_.name; }

 protected:
  [[nodiscard]] const FileRange& text() const { return text_; }

 private:
  FileRange text_;
};

/// Tells the format by the content.
std::unique_ptr<Table> open_table(FileRange file, const TextContext& context,
                                  const csv::Hints& hints);

/// Visits every image of a COCO file as a row of two cells: its file name, and its entry with its
/// annotations and their categories. `memory_bytes` bounds the sort that brings those together.
void read_coco(FileRange file, const TextContext& context, std::size_t memory_bytes,
               const Table::Visit& visit);

/// json::read_records(), with its failures as an Error that names the file.
void read_json(const Job& job, const FileRange& text, json::Shape shape,
               const std::function<bool(json::Record&)>& visit);

}  // namespace shard::table
