// ReadMethod: the engine and open flags that suit a job's source files, found by probing a few.
#pragma once

#include <span>

#include "io/engine/engine_selector.h"
#include "io/file.h"

namespace shard {

/// An offset in an open file, or in one that has yet to be opened.
struct FileProbe {
  const File* file = nullptr;  ///< If there is a `path`, the folder that it is relative to.
  std::string path;
  std::uint64_t offset = 0;
};

struct ReadMethod {
  Engine* engine = nullptr;
  int open_flags = 0;
  bool is_remote = false;

  [[nodiscard]] std::string describe() const;
};

/// Cached files are fastest with blocking calls, and direct reads would waste the cache. Cold files
/// need a deep queue, and direct reads avoid the cost per page of the cache.
ReadMethod choose_read_method(EngineSelector& engines, std::span<const FileProbe> typical);

}  // namespace shard
