// LayoutOptions: what the user has said about the layout of the sources.
#pragma once

#include <string>
#include <vector>

namespace shard {

struct LayoutOptions {
  bool labels_from_dirs = false;
  bool splits_from_dirs = false;
  bool splits_from_column = false;
  std::string split{};          ///< Of all samples, unless the folders or a column give the splits.
  bool is_split_named = false;  ///< `split` is the user's word, and not a default.
  bool draws_val = false;
  bool orders_naturally = false;
  bool has_classes = false;      ///< A list of classes is given.
  bool has_tables = false;       ///< Labels are then assumed to come from the tables.
  bool has_split_table = false;  ///< A table such as `val.txt` chooses the samples.
  bool keeps_archives = false;
  unsigned strip = 0;
  std::vector<std::string> required{};  ///< The fields that --require names.
};

}  // namespace shard
