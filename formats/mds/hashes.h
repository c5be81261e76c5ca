// ShardHasher: computes the hashes that MDS's index.json may give for a shard.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "formats/common/bytes.h"

namespace shard::mds {

struct ShardHasher {
  /// For the fastest algorithm among the keys, which are spelled as Python's hashlib and xxhash
  /// spell them. Nothing if none is supported.
  static std::optional<ShardHasher> for_any_of(const std::map<std::string, std::string>& hashes);

  std::string algorithm;
  std::function<void(Bytes)> add;
  std::function<std::string()> finish;  ///< Returns the hash in hex. To be called once.
};

}  // namespace shard::mds
