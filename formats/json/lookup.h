// JSON lookup: finds the values of named keys in a document, such as its annotator.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace shard::json {

/// Returns the values of each of `names`, as text. A name is a key or a dotted path, and is looked
/// for at the top and then one level down. A list gives one value for each element, empty if the
/// element lacks the key. Label Studio's cancelled annotations, drafts and predictions are ignored.
std::vector<std::vector<std::string>> look_up(std::string_view text,
                                              std::span<const std::string> names);

}  // namespace shard::json
