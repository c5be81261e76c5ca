#pragma once

#include <span>

#include "io/engine/engine_selector.h"
#include "io/file.h"

namespace shard {

/// A place in a file that is yet to be opened, or in one that is open.
struct FileProbe {
  const File* file = nullptr;  ///< With a `path`, the folder that it is relative to.
  std::string path;
  std::uint64_t offset = 0;
};

/// How to read a job's source files.
struct ReadMethod {
  Engine* engine = nullptr;
  int open_flags = 0;

  [[nodiscard]] std::string describe() const;
};

/// Tries a few typical files. Cached ones are fastest by plain calls, and direct reads would waste
/// the cache; cold ones want a deep queue, and direct reads spare the cache's cost per page.
ReadMethod choose_read_method(EngineSelector& engines, std::span<const FileProbe> typical);

}  // namespace shard
