// Prints a PackResult, for every subcommand that writes shards.
#pragma once

#include <shard/pack.h>

#include "common/tool.h"

namespace shard::cli {

enum class Action : std::uint8_t { pack, dry_run, plan, part, finish, convert, repair, add, index };

/// What the user asked for, as far as it changes the wording.
struct PackRequest {
  Action action = Action::pack;
  std::filesystem::path output;
  bool could_fix = false;  ///< The subcommand has --images, but was not told to rewrite images.
  std::uint32_t part = 0;
};

/// For pack and convert.
PackRequest request_of(Action action, const PackOptions& options);

/// Problems go to standard error, and the result to standard output.
void report(const Tool& tool, const PackResult& result, const PackRequest& request);

}  // namespace shard::cli
