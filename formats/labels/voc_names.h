// The class names in a VOC annotation.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard::labels {

/// The name of each object, but not of its parts. Nothing if `xml` is not valid XML.
std::optional<std::vector<std::string>> voc_object_names(std::string_view xml);

}  // namespace shard::labels
