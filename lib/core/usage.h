// Refusals of a request that cannot be carried out as it stands.
#pragma once

#include <shard/error.h>

namespace shard {

inline void require_usage(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorKind::usage, {}, otherwise);
}

[[noreturn]] inline void refuse_path(const std::string& path, const std::string& why) {
  throw Error(ErrorKind::usage, {.path = path}, why);
}

}  // namespace shard
