// VocDocument: a Pascal VOC XML file, parsed so that each value can be found in the text again.
// Only for .cpp files, as it exposes pugixml.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "formats/labels/image_transform.h"

namespace shard::labels {

inline constexpr std::array voc_box_names{"xmin", "ymin", "xmax", "ymax"};

/// Entities are not expanded, and no other file is read.
class VocDocument {
 public:
  /// Returns null unless the root element is `annotation`. Throws FormatError if such a document is
  /// not well-formed. `text` must outlive the result.
  static std::unique_ptr<VocDocument> open(std::string_view text);

  explicit VocDocument(std::string_view text) : text_(text), buffer_(text) {}

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] pugi::xml_node root() const { return tree_.document_element(); }
  /// The text of `element` without white space around it, as a view into text(). Empty if the
  /// element is missing, or has anything else in it.
  [[nodiscard]] std::string_view value_of(pugi::xml_node element) const;
  [[nodiscard]] FrameSize stated_size() const;
  /// In the order of voc_box_names. Nothing unless `bndbox` has all four numbers.
  [[nodiscard]] std::optional<std::array<double, 4>> corners_of(pugi::xml_node bndbox) const;

 private:
  std::string_view text_;
  std::string buffer_;  ///< Parsed in place, so a value has the same offset as in `text_`.
  pugi::xml_document tree_;
};

}  // namespace shard::labels
