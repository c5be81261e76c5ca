#pragma once

#include <span>
#include <string>
#include <vector>

namespace shard::json {

/// For each of `names`, its values in a document, as text. A name is a key, or keys with dots
/// between them; it is sought at the top, and then one key down. A list gives a value for each
/// element, which is empty if that has none. Label Studio's cancelled annotations, drafts and
/// predictions are passed over.
std::vector<std::vector<std::string>> look_up(std::string_view text,
                                              std::span<const std::string> names);

}  // namespace shard::json
