// Skip: one line of skipped.jsonl, for a sample or a junk file that was left out.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shard {

struct Skip {
  std::string path;  ///< The file that is the cause, relative to its source.
  std::string reason;
  std::string message;
  std::string key;                 ///< Empty for a junk file.
  std::vector<std::string> files;  ///< Every file that was left out with it, itself included.
};

/// Returns the line without its newline.
std::string encode_skip(const Skip& skip);
/// Names stay escaped as encode_skip() wrote them. Returns nothing for a malformed line.
std::optional<Skip> parse_skip(std::string_view line);

}  // namespace shard
