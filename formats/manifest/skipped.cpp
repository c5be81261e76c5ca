// Encodes and parses the lines of skipped.jsonl.
#include "formats/manifest/skipped.h"

#include "formats/common/text.h"
#include "formats/json/tree.h"

namespace shard {

std::string encode_skip(const Skip& skip) {
  nlohmann::ordered_json line = {{"path", valid_utf8(skip.path)},
                                 {"reason", skip.reason},
                                 {"message", valid_utf8(skip.message)}};
  if (!skip.key.empty()) line["key"] = valid_utf8(skip.key);
  line["files"] = nlohmann::json::array();
  for (const std::string& file : skip.files) line["files"].push_back(valid_utf8(file));
  return line.dump();
}

std::optional<Skip> parse_skip(std::string_view line) try {
  const json::JsonTree tree = json::parse_tree(line);
  return Skip{tree.at("path"), tree.at("reason"), tree.at("message"), tree.value("key", ""),
              tree.at("files")};
} catch (const json::JsonTree::exception&) {
  return std::nullopt;
}

}  // namespace shard
