// The words that mark a name as one of coordinates, or of something else.
#include "formats/labels/coordinate_names.h"

#include <algorithm>
#include <array>
#include <vector>

#include "formats/common/text.h"

namespace shard::labels {
namespace {

/// In the singular, like the other lists. They count as a name's last word.
constexpr auto unrelated_words = std::to_array<std::string_view>(
    {"id",         "imgid",       "sentid",    "cocoid",     "idx",       "index",   "cls",
     "class",      "classes",     "category",  "categories", "tag",       "count",   "score",
     "confidence", "probability", "logit",     "similarity", "embedding", "token",   "size",
     "resolution", "dimension",   "dpi",       "density",    "color",     "colour",  "rgb",
     "palette",    "url",         "path",      "date",       "year",      "time",    "timestamp",
     "rating",     "vote",        "attribute", "hash",       "seed",      "version", "answer"});

constexpr auto shape_words = std::to_array<std::string_view>(
    {"bbox",     "bboxes", "box",      "boxes",    "bndbox",   "boundingbox",  "gtboxes", "rect",
     "polygon",  "poly",   "polyline", "contour",  "vertices", "segmentation", "point",   "pt",
     "keypoint", "kp",     "kpt",      "landmark", "joint",    "intrinsic",    "xyxy",    "xywh"});

constexpr auto suggestive_words = std::to_array<std::string_view>(
    {"x", "left", "col", "u", "cx", "fx", "focal", "centroid", "radius", "rle", "encodedpixels"});

constexpr auto coordinate_words = std::to_array<std::string_view>(
    {"xmin", "xmax", "ymin", "ymax", "minx", "maxx", "miny", "maxy", "xtl", "xbr"});

/// What tools call a column that has no name, before its number.
constexpr auto placeholder_words =
    std::to_array<std::string_view>({"column", "field", "unnamed", "var"});

/// `faceBoxes_2d` gives `face`, `boxes` and `d`.
std::vector<std::string> words_in_name(std::string_view name) {
  std::vector<std::string> words(1);
  bool follows_lower_case = false;
  for (const char c : name) {
    const bool is_letter = is_ascii_alnum(c) && !is_ascii_digit(c);
    const bool is_upper_case = c != ascii_lower(c);
    if ((!is_letter || (is_upper_case && follows_lower_case)) && !words.back().empty())
      words.emplace_back();
    if (is_letter) words.back() += ascii_lower(c);
    follows_lower_case = is_letter && !is_upper_case;
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool is_listed_word(std::string_view word, std::span<const std::string_view> list) {
  return is_one_of(word, list) || (word.size() > 2 && word.ends_with('s') &&
                                   is_one_of(word.substr(0, word.size() - 1), list));
}

/// `w` and `h` are the image's size more often than not.
bool is_placeholder(std::string_view word) {
  return is_one_of(word, placeholder_words) || (word.size() <= 1 && word != "w" && word != "h");
}

/// Whether a sibling differs from `name` only by having `axis` for `own`, as `cy` does from `cx`.
bool has_twin(std::string name, char own, char axis, std::span<const std::string> siblings) {
  for (char& c : name) {
    if (c != own) continue;
    c = axis;
    if (std::ranges::binary_search(siblings, name)) return true;
    c = own;
  }
  return false;
}

}  // namespace

std::vector<std::string> as_siblings(std::vector<std::string> names) {
  for (std::string& name : names) name = ascii_lower(name);
  std::ranges::sort(names);
  return names;
}

NameHint hint_of(std::string_view name, std::span<const std::string> siblings) {
  constexpr std::size_t max_name_bytes = 200;
  name = name.substr(0, max_name_bytes);
  const std::vector<std::string> words = words_in_name(name);
  const auto has = [&](std::span<const std::string_view> list) {
    return std::ranges::any_of(words, [&](const auto& word) { return is_listed_word(word, list); });
  };
  if (is_listed_word(words.back(), unrelated_words) ||
      is_one_of(words.front(), std::array{"num", "has", "is", "exif"})) {
    return NameHint::unrelated;
  }
  if (has(coordinate_words)) return NameHint::coordinate;
  const std::string lowered = ascii_lower(name);
  const bool is_x = has_twin(lowered, 'x', 'y', siblings);
  const bool is_paired = is_x || has_twin(lowered, 'y', 'x', siblings);
  // `accel_x`, or a position with a z, is as likely to be of the world as of the image.
  if (is_paired && (words[0].size() <= 2 || has(shape_words)) &&
      !has_twin(lowered, is_x ? 'x' : 'y', 'z', siblings))
    return NameHint::coordinate;
  if (has(shape_words)) return NameHint::shape;
  if (is_paired || has(suggestive_words)) return NameHint::suggestive;
  return std::ranges::all_of(words, is_placeholder) ? NameHint::anonymous : NameHint::unknown;
}

}  // namespace shard::labels
