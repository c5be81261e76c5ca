// The options that a manifest records, and what later jobs take from them.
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

/// What made a dataset's samples still describes them once they are converted, and `add` goes by
/// it. Images are described anew if the conversion looks at them.
void inherit_options(OptionMap& recorded, const Manifest& manifest, ImageMode images);

/// `given`, settled by what content_options() once recorded in a manifest. Images are always
/// treated as they were then; other options, where `given` has its defaults.
PackOptions with_stored_options(PackOptions given, const Manifest& manifest);

}  // namespace shard
