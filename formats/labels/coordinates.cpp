// Judges each member by what its content is: an array, another binary format, YOLO, or other text.
#include "formats/labels/coordinates.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/text.h"
#include "formats/labels/annotations.h"
#include "formats/labels/coordinate_search.h"
#include "formats/labels/number_lines.h"

namespace shard::labels {
namespace {

constexpr std::uint64_t max_document_bytes = 16 << 20;
constexpr std::uint64_t max_other_bytes = 256 << 10;

/// An array with the image's sides is a mask or a depth map. One long axis is an embedding.
Misalignment judge_npy(std::string_view file, NameHint hint, const ImageChange& change) {
  const std::size_t key = file.find("'shape':");
  if (key == std::string_view::npos) return Misalignment::possible;
  std::vector<std::uint64_t> sides;
  std::string_view shape = file.substr(key, file.find(')', key) - key);
  for (std::size_t at = 0; (at = shape.find_first_of("0123456789")) != std::string_view::npos;) {
    const std::string_view digits =
        shape.substr(at, shape.find_first_not_of("0123456789", at) - at);
    if (digits != "1") sides.push_back(parse_unsigned(digits).value_or(0));
    shape.remove_prefix(at + digits.size());
  }
  const std::array<std::uint64_t, 2> image{change.height, change.width};
  if (!std::ranges::search(sides, image).empty()) return Misalignment::mask;
  if (hint == NameHint::unrelated) return Misalignment::none;
  if (hint >= NameHint::suggestive) return Misalignment::possible;
  const bool is_embedding = sides.size() == 1 && sides[0] >= 128 && sides[0] % 64 == 0;
  // A pickled object has no axes either.
  const bool is_scalar = sides.empty() && file.find("'descr': '<") != std::string_view::npos;
  return is_embedding || is_scalar || std::ranges::count(sides, 0) > 0 ? Misalignment::none
                                                                       : Misalignment::possible;
}

/// Binary data, SVG, or a pickle of protocol 0, which is text.
bool is_opaque(std::string_view text) {
  const auto is_control = [](char c) { return is_ascii(c) && c < ' ' && (c < '\t' || c > '\r'); };
  const bool is_pickle = text.ends_with('.') && (text.find("p0\n") != std::string_view::npos ||
                                                 text.find("p1\n") != std::string_view::npos);
  return is_pickle || text.find("<svg") != std::string_view::npos ||
         std::ranges::any_of(text, is_control);
}

bool is_normalised_yolo(std::string_view text, const ImageChange& change) {
  // A depth map as text has rows of fractions too.
  if (tally_text(text.substr(0, text.find('\n'))).numbers.all == change.width) return false;
  const std::optional<Scene> scene = parse_yolo(text);
  const auto is_in_unit_square = [](const Object& object) {
    const BoundingBox box = object.box.value_or(BoundingBox());
    return box.left + box.width < 2 && box.top + box.height < 2;
  };
  // Flags, as in `0 1 0 0 1`, have no decimal mark.
  return scene && scene->fault.empty() && text.find_first_of(".,") != std::string_view::npos &&
         std::ranges::all_of(scene->objects, is_in_unit_square);
}

Misalignment judge_member(const SideMember& member, NameHint hint, const ImageChange& change) {
  const std::string_view text = member.content;
  if (member.field == "mask" || member.field == "seg") return Misalignment::mask;
  if (text.starts_with("\x93NUMPY")) return judge_npy(text, hint, change);
  if (extension_of(member.field) == "pkl" || is_opaque(text))
    return hint == NameHint::unrelated ? Misalignment::none : Misalignment::possible;

  // Most tools draw YOLO's boxes on the upright image, but some on the stored one.
  if (is_normalised_yolo(text, change))
    return change.rotates ? Misalignment::possible : Misalignment::none;

  return search_text(member, hint, change);
}

}  // namespace

std::uint64_t searched_bytes(std::string_view field, std::uint64_t size) {
  if (field == "cls") return 0;
  const bool is_document = is_one_of(extension_of(field), std::array{"json", "xml"});
  return std::min(size, is_document ? max_document_bytes : max_other_bytes);
}

FoundCoordinates find_coordinates(std::span<const SideMember> members, const ImageChange& change) {
  std::vector<std::string> names;
  for (const SideMember& member : members) names.emplace_back(name_in_field(member.field));
  names = as_siblings(std::move(names));
  FoundCoordinates worst;
  std::uint64_t anonymous_numbers = 0;  // a row without names may have a field for each cell
  for (const SideMember& member : members) {
    if (member.content.empty()) continue;
    const NameHint hint = hint_of(name_in_field(member.field), names);
    Misalignment found = judge_member(member, hint, change);
    if (hint == NameHint::anonymous && member.content.find('\n') == std::string_view::npos) {
      anonymous_numbers += tally_text(member.content).numbers.large;
      if (anonymous_numbers >= 2) found = std::max(found, Misalignment::possible);
    }
    if (found > worst.misalignment) worst = {found, member.field};
  }
  return worst;
}

}  // namespace shard::labels
