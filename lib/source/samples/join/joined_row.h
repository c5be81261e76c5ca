// JoinedRow: a table's row on its way through the join, with the table that it comes from.
#pragma once

#include <fmt/format.h>

#include "source/table/columns.h"
#include "source/table/path_matcher.h"

namespace shard {

/// The table that a row comes from, and how its paths are to be resolved.
struct RowOrigin {
  std::string name;  ///< Never absolute: it is stored in the list of skipped files.
  const char* unit = "record";
  table::PathContext path_context;
  std::string split_column{};   ///< The column that RowContent::split comes from, if any.
  bool is_list = false;         ///< Its lines were cut into a path, with any spaces, and the rest.
  bool has_only_names = false;  ///< It has one column, and may select among other tables' rows.
  bool is_beside_held_out = false;  ///< A list such as `test.txt` names other samples than it does.
  bool is_only_for_folder = false;  ///< Samples outside `path_context.folder` need no row of it.
  bool yields = false;              ///< Its row counts only for a sample that no other table names.
};

struct JoinedRow {
  const RowOrigin* origin = nullptr;
  std::uint64_t number = 0;
  table::RowContent content;

  /// For example `line 7 of labels.csv`.
  [[nodiscard]] std::string location() const {
    return fmt::format("{} {} of {}", origin->unit, number, origin->name);
  }
};

}  // namespace shard
