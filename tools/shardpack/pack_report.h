// What the packing commands print.
#pragma once

#include <shard/pack.h>

#include "common/tool.h"

namespace shard::cli {

enum class Deed : std::uint8_t { pack, dry_run, plan, part, finish, convert, repair, add, index };

struct Call {
  Deed deed = Deed::pack;
  std::filesystem::path output;
  bool could_fix = false;  ///< Whether it takes --images, and was not asked to rewrite any.
  std::uint32_t part = 0;
};

/// Of pack or convert.
Call call_of(Deed deed, const PackOptions& options);

/// Problems go to standard error, and the result to standard output.
void report(const Tool& tool, const PackResult& result, const Call& call);

}  // namespace shard::cli
