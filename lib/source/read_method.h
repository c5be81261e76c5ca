#pragma once

#include <span>

#include "io/engines.h"
#include "source/sources.h"

namespace shard {

struct SourcePath {
  std::uint32_t source = 0;
  std::string path;
};

/// How to read a job's source files.
struct ReadMethod {
  Engine* engine = nullptr;
  int open_flags = 0;

  [[nodiscard]] std::string describe() const;
};

/// Tries a few typical files. Cached ones are fastest by plain calls, and direct reads would waste
/// the cache; cold ones want a deep queue, and direct reads spare the cache's cost per page.
ReadMethod choose_read_method(Engines& engines, const Sources& sources,
                              std::span<const SourcePath> typical);

}  // namespace shard
