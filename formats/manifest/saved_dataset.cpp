// Parses Hugging Face's state.json, dataset_dict.json and dataset_info.json.
#include "formats/manifest/saved_dataset.h"

#include <set>

#include "formats/common/bytes.h"
#include "formats/json/tree.h"

namespace shard {
namespace {

bool is_bare_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace

std::optional<SavedDatasetState> parse_saved_state(std::string_view text) {
  const json::JsonTree tree = json::parse_tree(text);
  if (tree.is_discarded()) throw FormatError("this file is not valid JSON");
  const json::JsonTree& files = json::member(tree, "_data_files");
  if (!files.is_array()) return std::nullopt;
  SavedDatasetState state{.split = json::text_of(json::member(tree, "_split")),
                          .has_indices = !json::member(tree, "_indices_data_files").empty() ||
                                         !json::member(tree, "_indices_files").empty()};
  std::set<std::string> seen;
  for (const json::JsonTree& file : files) {
    const std::string name = json::text_of(json::member(file, "filename"));
    if (!is_bare_file_name(name) || !seen.insert(name).second)
      throw FormatError("_data_files lists a file twice, or a file that is not in this folder");
    state.files.push_back(name);
  }
  return state;
}

SplitList parse_saved_splits(std::string_view text) {
  const json::JsonTree tree = json::parse_tree(text);
  if (tree.is_discarded()) throw FormatError("this file is not valid JSON");
  SplitList list;
  for (const json::JsonTree& entry : json::member(tree, "splits")) {
    const std::string split = json::text_of(entry);
    if (!is_bare_file_name(split)) throw FormatError("a split's name is not a folder's name");
    list.entries.push_back({split, split + "/*"});
  }
  return list;
}

std::vector<TfdsSplit> parse_cache_info(std::string_view text) {
  const json::JsonTree info = json::parse_tree(text);
  std::string dataset = json::text_of(json::member(info, "dataset_name"));
  if (dataset.empty()) dataset = json::text_of(json::member(info, "builder_name"));
  std::vector<TfdsSplit> splits;
  for (const json::JsonTree& entry : json::member(info, "splits")) {
    TfdsSplit split{.name = json::text_of(json::member(entry, "name")), .suffix = ".arrow"};
    const json::JsonTree& lengths = json::member(entry, "shard_lengths");
    split.is_numbered = lengths.size() > 1;
    split.prefix = dataset + '-' + split.name + (split.is_numbered ? "-" : "");
    if (!is_bare_file_name(split.prefix)) return {};
    for (const json::JsonTree& length :
         split.is_numbered ? lengths : json::member(entry, "num_examples")) {
      if (!length.is_number_unsigned()) return {};
      split.shard_lengths.push_back(length.get<std::uint64_t>());
    }
    if (!split.shard_lengths.empty()) splits.push_back(std::move(split));
  }
  return splits;
}

}  // namespace shard
