#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shard {

/// One line of skipped.jsonl: a sample, or a piece of litter, that was left out.
struct Skip {
  std::string path;  ///< The file that is the cause, relative to its source.
  std::string reason;
  std::string message;
  std::string key;                 ///< Empty for litter.
  std::vector<std::string> files;  ///< Every file that was left out with it, itself included.
};

/// Without the line's end.
std::string encode_skip(const Skip& skip);
/// Names come back as they were encoded. Gives nothing for a line that is not ours.
std::optional<Skip> parse_skip(std::string_view line);

}  // namespace shard
