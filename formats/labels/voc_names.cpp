// Implements voc_object_names() with pugixml.
#include "formats/labels/voc_names.h"

#include <pugixml.hpp>

namespace shard::labels {

std::optional<std::vector<std::string>> voc_object_names(std::string_view xml) {
  pugi::xml_document document;
  std::vector<std::string> names;
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_trim_pcdata))
    return std::nullopt;
  for (const pugi::xml_node& object : document.child("annotation").children("object")) {
    if (std::string name = object.child_value("name"); !name.empty())
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace shard::labels
