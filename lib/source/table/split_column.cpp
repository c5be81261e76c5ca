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
         (key.starts_with("is") && split_mentioned_in(key.substr(2)) != SplitKind::none);
}

bool is_split_word(std::string_view cell) {
  constexpr std::size_t max_word_bytes = 24;
  constexpr auto compounds = std::to_array<std::string_view>(
      {"trainval", "restval", "holdout", "heldout", "publictest", "privatetest", "testdev"});
  return cell.size() <= max_word_bytes &&
         (is_split_name(cell) || is_one_of(normalized_name(cell), compounds));
}

std::string split_name_of(std::string_view cell) {
  cell = csv::trimmed(cell);
  std::string name = ascii_lower(as_integer(cell).value_or(cell));
  std::ranges::replace(name, ' ', '_');
  return name;
}

}  // namespace shard::table
