// Recognises split columns by name, and spells their cells as split names.
#include "source/table/split_column.h"

#include <algorithm>
#include <array>

#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/table/layout.h"

namespace shard::table {

bool is_split_column_name(std::string_view name) {
  constexpr auto usual = std::to_array<std::string_view>(
      {"split", "splits", "subset", "set", "data_set", "partition", "fold", "kfold", "usage",
       "ml_use", "evaluation_status", "train_test", "train_or_test"});
  const std::string key = csv::column_key(name);
  return is_one_of(key, usual) || key.starts_with("split_") || key.ends_with("_split") ||
         key.ends_with("_fold") ||
         (key.starts_with("is_") && split_mentioned_in(key) != SplitKind::none);
}

std::string split_name_of(std::string_view cell) {
  cell = csv::trimmed(cell);
  std::string name = ascii_lower(as_integer(cell).value_or(cell));
  std::ranges::replace(name, ' ', '_');
  return name;
}

}  // namespace shard::table
