// Parses VOC XML with pugixml, and lists its objects for an audit.
#include "formats/labels/voc_document.h"

#include <fmt/format.h>

#include "formats/labels/annotations.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

void add_voc_object(const VocDocument& document, pugi::xml_node element, Object object,
                    Scene& scene) {
  const pugi::xml_node bndbox = element.child("bndbox");
  if (const auto corners = document.corners_of(bndbox)) {
    const auto [xmin, ymin, xmax, ymax] = *corners;
    object.box = {xmin, ymin, xmax - xmin, ymax - ymin};
  } else if (!bndbox.empty() && scene.fault.empty()) {
    scene.fault = fmt::format(
        "the bndbox of {} does not have the numbers xmin, ymin, xmax and ymax", object.location);
  }
  scene.objects.push_back(std::move(object));
}

/// The document's values keep their escapes, such as `&amp;`.
std::string unescaped_xml(std::string_view value) {
  if (value.find('&') == std::string_view::npos) return std::string(value);
  pugi::xml_document fragment;
  fragment.load_buffer(value.data(), value.size(), pugi::parse_escapes | pugi::parse_fragment,
                       pugi::encoding_utf8);
  return fragment.child_value();
}

}  // namespace

std::unique_ptr<VocDocument> VocDocument::open(std::string_view text) {
  if (text.find("<annotation") == std::string_view::npos) return nullptr;
  auto document = std::make_unique<VocDocument>(text);
  const pugi::xml_parse_result result = document->tree_.load_buffer_inplace(
      document->buffer_.data(), text.size(), pugi::parse_cdata | pugi::parse_trim_pcdata,
      pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (std::string_view(document->root().name()) != "annotation") return nullptr;
  if (!result) throw FormatError(fmt::format("it is not valid XML at byte {}", result.offset));
  if (!document->root().next_sibling().empty())
    throw FormatError("it has more than one root element");
  return document;
}

std::string_view VocDocument::value_of(pugi::xml_node element) const {
  const pugi::xml_node content = element.first_child();
  const std::string_view value = content.value();
  if (value.empty() || !content.next_sibling().empty()) return {};
  return text_.substr(static_cast<std::size_t>(value.data() - buffer_.data()), value.size());
}

FrameSize VocDocument::stated_size() const {
  const pugi::xml_node size = root().child("size");
  return parse_frame_size(value_of(size.child("width")), value_of(size.child("height")));
}

std::optional<std::array<double, 4>> VocDocument::corners_of(pugi::xml_node bndbox) const {
  std::array<double, 4> corners{};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const auto number = parse_coordinate(value_of(bndbox.child(voc_box_names.at(i))));
    if (!number) return std::nullopt;
    corners.at(i) = *number;
  }
  return corners;
}

std::optional<Scene> parse_voc(std::string_view text) {
  const std::unique_ptr<VocDocument> document = VocDocument::open(text);
  if (!document) return std::nullopt;
  const FrameSize size = document->stated_size();
  Scene scene{.width = static_cast<double>(size.width),
              .height = static_cast<double>(size.height),
              .is_in_pixels = true};
  std::size_t number = 0;
  for (const pugi::xml_node object : document->root().children("object")) {
    const std::string location = fmt::format("object {}", ++number);
    add_voc_object(*document, object,
                   {location, unescaped_xml(document->value_of(object.child("name")))}, scene);
    for (const pugi::xml_node part : object.children("part"))
      add_voc_object(*document, part, {"a part of " + location}, scene);
  }
  return scene;
}

}  // namespace shard::labels
