// Reads the XML parts of a workbook with pugixml, whatever their size and namespace prefixes.
#pragma once

#include <pugixml.hpp>

#include "formats/xlsx/workbook.h"

namespace shard::xlsx {

// These three ignore the prefix of a name such as `x:row`.
bool has_name(pugi::xml_node node, std::string_view name);
pugi::xml_node child_named(pugi::xml_node node, std::string_view name);
std::string_view attribute_named(pugi::xml_node node, std::string_view name);

/// Visits the `child` elements of the first `parent` element, until `visit` returns false. Returns
/// false if there is no such parent. Throws FormatError.
bool for_each_element(const PartReader& read, std::string_view parent, std::string_view child,
                      const std::function<bool(pugi::xml_node)>& visit);

/// Parses a whole part that is known to be small. Throws FormatError.
pugi::xml_document parse_part(const PartReader& read);

/// The text in an element, with escapes such as `_x000D_` decoded.
std::string element_text(pugi::xml_node element);
/// The text of a shared or inline string: all its runs, without the phonetic guides.
std::string string_text(pugi::xml_node item);

}  // namespace shard::xlsx
