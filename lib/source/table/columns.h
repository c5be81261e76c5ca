// What a table's columns are for: which one names the files, and what becomes of the others.
#pragma once

#include <shard/sources.h>

#include <map>
#include <unordered_map>

#include "source/table/table.h"

namespace shard::table {

/// What a row brings to its sample.
struct RowContent {
  std::string path;
  std::optional<std::string> label;  ///< For the field `cls`, once it is known what labels are.
  std::vector<std::pair<std::string, std::string>> members;  ///< Fields with their content.
};

class Columns {
 public:
  /// Reads the first rows. With `labels_by_default`, a list's whole numbers are labels unless the
  /// options say otherwise. Throws Error for a column that the options name and the table lacks.
  Columns(const Job& job, const Table& table, const TableOptions& options, bool labels_by_default);

  /// Whether the path column is yet to be told, by which column's cells name files.
  [[nodiscard]] bool seeks_paths() const { return !path_column_; }
  /// For each sample, with its match_key().
  void note_sample(std::uint64_t key);
  /// After the last of them. Throws Error if it cannot be told.
  void settle();

  /// After that: what each column is for, in words.
  [[nodiscard]] std::string describe() const;

  /// Takes the cells' text out of `row`.
  void split(Row& row, RowContent& out);

 private:
  struct Column {
    std::string name;
    std::size_t named_files = 0;  ///< Distinct ones, in the first rows.
    std::size_t paths = 0;        ///< Cells that look like one.
    bool is_numeric = true;
  };

  void preview(const Job& job);
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] const std::string& require(std::string_view name, std::string_view option) const;
  [[nodiscard]] const std::string& choose_path_column() const;
  [[noreturn]] void refuse(const std::string& why) const;

  const Table& table_;
  std::vector<Column> columns_;
  std::unordered_multimap<std::uint64_t, std::size_t>
      sought_;  ///< Cells' keys, with their columns.
  std::optional<std::string> path_column_;
  std::map<std::string, std::string, std::less<>> uses_;
  std::string rest_field_ = "json";
  bool has_rest_ = false;
};

}  // namespace shard::table
