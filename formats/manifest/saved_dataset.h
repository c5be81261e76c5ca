// The JSON files that Hugging Face `datasets` keeps beside its Arrow files.
#pragma once

#include "formats/manifest/counts.h"
#include "formats/manifest/split_lists.h"

namespace shard {

inline constexpr const char* saved_state_name = "state.json";
inline constexpr const char* saved_splits_name = "dataset_dict.json";

/// What `save_to_disk` records of one dataset or split.
struct SavedDatasetState {
  std::vector<std::string> files;  ///< In order, and all in the same folder.
  std::string split;               ///< The one that it was loaded from, if any.
  bool has_indices = false;        ///< Another file selects and orders the rows.
};

/// Nothing if `text` is another program's JSON. Throws FormatError.
std::optional<SavedDatasetState> parse_saved_state(std::string_view text);

/// The splits in `dataset_dict.json`, each with the pattern `SPLIT/*`. Throws FormatError.
SplitList parse_saved_splits(std::string_view text);

/// The splits in the `dataset_info.json` of the download cache. Empty for any other text.
std::vector<TfdsSplit> parse_cache_info(std::string_view text);

}  // namespace shard
