// with_stored_options(): completes the options of `add` from those that the dataset was made with.
#pragma once

#include <shard/pack.h>

#include "base/finding_log.h"
#include "formats/manifest/manifest.h"

namespace shard {

/// The recorded image options always win; the others apply only where `given` has its defaults.
/// Throws Error.
PackOptions with_stored_options(PackOptions given, const Manifest& manifest, FindingLog& findings);

}  // namespace shard
