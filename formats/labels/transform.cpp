// Chooses an annotation's transformer by content, and judges the parts that it does not know.
#include "formats/labels/transform.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "formats/common/text.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

std::unique_ptr<Annotation> open_json_annotation(std::string_view field, std::string_view text) {
  const auto mentions = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  if (!mentions("\"annotations\"") && !mentions("\"category_id\"") && !mentions("\"imgWidth\""))
    return nullptr;
  std::optional<JsonSpans> document = parse_json_spans(text);
  if (!document) {
    if (extension_of(field) == "json") throw FormatError("it is not valid JSON");
    return nullptr;
  }
  std::unique_ptr<Annotation> coco = open_coco(text, *document);
  return coco ? std::move(coco) : open_cityscapes(text, *document);
}

}  // namespace

std::unique_ptr<Annotation> open_annotation(const SideMember& member, bool rotates) {
  const std::string_view text = member.content;
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (text.size() < member.size || first == std::string_view::npos) return nullptr;
  if (text[first] == '{' || text[first] == '[') return open_json_annotation(member.field, text);
  if (text[first] == '<') return open_voc(text);
  // Under another name, a class and four fractions may be anything.
  const bool is_named_yolo =
      is_one_of(member.field, std::array{"txt", "label.txt", "labels.txt", "yolo.txt"});
  return rotates && is_named_yolo ? open_yolo(text) : nullptr;
}

std::optional<double> parse_coordinate(std::string_view text) {
  constexpr double max_coordinate = 1e9;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return is_number && std::abs(value) <= max_coordinate ? std::optional(value) : std::nullopt;
}

FrameSize parse_frame_size(std::string_view width, std::string_view height) {
  const auto side = [](std::string_view text) {
    const double value = parse_coordinate(text).value_or(0);
    return value > 0 && value == std::floor(value) ? static_cast<std::uint32_t>(value) : 0;
  };
  return {side(width), side(height)};
}

void UnknownParts::add_json(const JsonSpan& parent, const JsonSpan& member) {
  parts_.push_back({&parent, member.key, fmt::format("\"{}\":{}", member.key, member.text)});
}

void UnknownParts::add_xml(std::string_view name, std::string xml) {
  parts_.push_back({nullptr, name, std::move(xml)});
}

bool UnknownParts::may_hold_coordinates(std::span<const UnknownPart> parts,
                                        const ImageTransform& change) {
  const bool is_json = parts.front().parent != nullptr;
  std::string text;
  if (is_json) {
    // Not a list of the parents, in which any number would count as one of a list.
    std::map<const JsonSpan*, std::string> objects;
    for (const UnknownPart& part : parts) objects[part.parent].append(",").append(part.text);
    for (const auto& [parent, members] : objects)
      text += fmt::format(",\"rest{}\":{{{}}}", text.size(), std::string_view(members).substr(1));
    text.front() = '{';
    text += '}';
  } else {
    for (const UnknownPart& part : parts) text += part.text;
  }
  const SideMember member{is_json ? "json" : "xml", text.size(), text};
  const ImageChange image{change.from.width, change.from.height, !change.rotation.is_upright()};
  return find_coordinates({&member, 1}, image).misalignment != Misalignment::none;
}

void UnknownParts::require_no_coordinates(const ImageTransform& change) const {
  if (parts_.empty() || !may_hold_coordinates(parts_, change)) return;
  // The culprit ends the shortest run of parts that may hold coordinates.
  const auto culprit = std::ranges::partition_point(parts_, [&](const UnknownPart& last) {
    return !may_hold_coordinates({parts_.data(), &last + 1}, change);
  });
  throw UnsupportedAnnotation(fmt::format(
      "'{}' may hold coordinates of an unknown kind",
      printable(clipped((culprit == parts_.end() ? parts_.back() : *culprit).name, 40))));
}

}  // namespace shard::labels
