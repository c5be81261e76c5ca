#include "formats/manifest/skipped.h"

#include <nlohmann/json.hpp>

#include "formats/common/text.h"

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

}  // namespace shard
