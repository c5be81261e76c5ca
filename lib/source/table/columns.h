// Columns: decides which of a table's columns names the files, and what becomes of the others.
#pragma once

#include <shard/sources.h>

#include <map>
#include <unordered_map>

#include "source/table/table.h"

namespace shard::table {

/// What a row adds to its sample.
struct RowContent {
  std::string path;
  std::optional<std::string> label;  ///< For `cls`; encoded once all labels are known.
  std::vector<std::pair<std::string, std::string>> members;  ///< Fields with their content.
  std::string split{};  ///< As split_name_of() spells it. Empty if the row shows none.
};

class Columns {
 public:
  /// Reads the first rows. With `labels_by_default`, the whole numbers of a `path label` list go to
  /// `cls`, unless the options say otherwise. `split_column` may be empty. Throws Error if the
  /// options name a missing column.
  Columns(const Job& job, const Table& table, const TableOptions& options,
          const std::string& split_column, bool labels_by_default);

  /// Whether the path column is still unknown, and must be found by matching cells to files.
  [[nodiscard]] bool seeks_paths() const { return !path_column_; }
  /// Call it for each sample, with its match_key().
  void note_sample(std::uint64_t key, std::string_view stem);
  /// Call it after the last note_sample(). Throws Error if the path column is unclear.
  void resolve();

  /// A column of numbers, such as pandas' index, may match numbered files by chance. Returns what
  /// to tell the user if one was chosen so, although another column's name suggests paths, or with
  /// `doubts_always`. Only after resolve().
  [[nodiscard]] std::optional<Message> doubt_about_path(bool doubts_always) const;

  /// What each column is for, in words. Only after resolve().
  [[nodiscard]] std::string describe() const;

  /// Whether the path column's name is also a sample's, so that the header may be a row. Only after
  /// resolve().
  [[nodiscard]] bool header_names_file() const;

  /// Whether the first row looks like a header, so that the header may be a title. Only after
  /// resolve().
  [[nodiscard]] bool first_row_may_be_header() const;

  /// The column that was named for the splits, or else one that seems to show them, or empty. Only
  /// after resolve().
  [[nodiscard]] const std::string& split_column() const { return split_column_; }

  /// Moves the cells' text from `row` to `out`.
  void split(TableRow& row, RowContent& out);

 private:
  struct ColumnPreview {
    std::string name;
    std::size_t named_files = 0;  ///< Distinct files that the first rows name.
    std::size_t paths = 0;        ///< Cells that look like a path.
    std::size_t filled = 0;       ///< Cells that are not empty.
    std::size_t split_names = 0;  ///< Cells such as `train`.
    std::size_t longest = 0;      ///< The bytes of the longest cell.
    bool is_numeric = true;
    std::string first_cell{};

    void add(const TableCell& cell);
  };

  /// Empty if the cell names no split.
  [[nodiscard]] std::string split_in(const TableCell& cell) const;
  void preview(const Job& job);
  void seek_header_cells();
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] const std::string& require(std::string_view name, const Message& option) const;
  [[nodiscard]] const std::string& choose_path_column() const;
  void find_split_column();

  const Table& table_;
  std::vector<ColumnPreview> columns_;
  std::unordered_multimap<std::uint64_t, std::size_t>
      sought_;                                         ///< ColumnPreview by cell's match_key().
  std::unordered_map<std::uint64_t, bool> is_sample_;  ///< By match_key() of a name or first cell.
  std::string first_stem_;
  std::optional<std::string> path_column_;
  bool was_path_sought_ = false;
  std::string split_column_;
  bool any_word_is_split_ = true;  ///< Or only such words as `train` and `test`.
  std::map<std::string, std::string, std::less<>> uses_;
  std::string rest_field_ = "json";
  bool has_rest_ = false;
};

}  // namespace shard::table
