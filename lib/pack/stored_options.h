#pragma once

#include "pack/options.h"

namespace shard {

/// `given`, completed by what content_options() once recorded in a manifest. Images are always
/// treated as they were then; other options, where `given` has its defaults.
PackOptions with_stored_options(PackOptions given, const Manifest& manifest);

}  // namespace shard
