// Stored options: those that a manifest records, and what later jobs inherit from them.
#pragma once

#include "formats/manifest/manifest.h"
#include "pipeline/options.h"

namespace shard {

/// The options that decide the dataset's content.
OptionMap content_options(const PackOptions& options);

/// Each records nothing if there are no items.
void record_list(OptionMap& recorded, const char* name, const std::vector<std::string>& items);
void record_pairs(OptionMap& recorded, const char* name,
                  const std::vector<std::pair<std::string, std::string>>& items);

/// Copies the options that still describe a dataset's samples after a conversion, since `add`
/// relies on them. The image options are copied only if the conversion leaves images alone.
void inherit_options(OptionMap& recorded, const Manifest& manifest, ImageMode images);

/// `given`, completed from the options that `manifest` records. The recorded image options always
/// win; the others apply only where `given` has its defaults.
PackOptions with_stored_options(PackOptions given, const Manifest& manifest);

}  // namespace shard
