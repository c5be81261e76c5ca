// Split lists: the files in which Energon and the Hugging Face Hub assign shards to splits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shard {

struct SplitList {
  struct SplitPattern {
    std::string split;    ///< Empty if the shards are listed without one.
    std::string pattern;  ///< With braces or wildcards, relative to the dataset's folder.
  };

  std::vector<SplitPattern> entries;
  std::size_t exclusions = 0;  ///< The shards and samples that the list's own reader leaves out.
};

/// Energon's `split.yaml` or `split.json`. Throws FormatError.
SplitList parse_energon_splits(std::string_view text);

/// The `data_files` of all configs in the front matter of a `README.md`. Throws FormatError.
SplitList parse_card_splits(std::string_view text);

}  // namespace shard
