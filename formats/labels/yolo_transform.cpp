// Rotates YOLO boxes, polygons and poses. They are in fractions, so a resize does not change them.
#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/labels/text_editor.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

constexpr std::size_t yolo_box_numbers = 4;

struct YoloLine {
  std::size_t number = 0;
  std::vector<std::string_view> words{};  ///< After the class.
  std::vector<double> values{};
};

/// Returns false unless the line is blank, or a class and at least four small numbers.
bool read_yolo_line(std::string_view text, YoloLine& line) {
  constexpr std::string_view spaces = " \t\r";
  bool has_class = false;
  for (std::size_t at = 0; (at = text.find_first_not_of(spaces, at)) != std::string_view::npos;) {
    const std::string_view word = text.substr(at, text.find_first_of(spaces, at) - at);
    at += word.size();
    const std::optional<double> value = parse_coordinate(word);
    if (!std::exchange(has_class, true)) {
      if (!as_integer(word)) return false;
      continue;
    }
    if (!value || std::abs(*value) > max_fraction) return false;
    line.words.push_back(word);
    line.values.push_back(*value);
  }
  return !has_class || line.values.size() >= yolo_box_numbers;
}

/// Whether a box is followed by points, each with a visibility of 0, 1 or 2.
bool has_visibilities(std::span<const double> values) {
  if ((values.size() - yolo_box_numbers) % 3 != 0) return false;
  for (std::size_t i = yolo_box_numbers + 2; i < values.size(); i += 3) {
    if (values[i] != 0 && values[i] != 1 && values[i] != 2) return false;
  }
  return true;
}

/// A pose without visibilities has the form of a polygon. Its points lie in its box. A polygon's
/// first two points rarely make such a box, unless that is much larger than the polygon and has the
/// second point in it too.
bool may_be_plain_pose(std::span<const double> values) {
  bool fills_box = true;
  bool has_second_point = true;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const double reach = (values[axis + 2] / 2) + 0.01;
    double least = max_fraction;
    double most = -max_fraction;
    for (std::size_t i = yolo_box_numbers + axis; i < values.size(); i += 2) {
      if (values[i - axis] == 0 && values[i - axis + 1] == 0) continue;  // not labelled
      if (std::abs(values[i] - values[axis]) > reach) return false;
      least = std::min(least, values[i]);
      most = std::max(most, values[i]);
    }
    fills_box = fills_box && most - least > reach;
    has_second_point = has_second_point && std::abs(values[axis + 2] - values[axis]) <= reach;
  }
  return fills_box || !has_second_point;
}

class YoloAnnotation final : public Annotation {
 public:
  YoloAnnotation(std::string_view text, std::vector<YoloLine> lines)
      : text_(text), lines_(std::move(lines)) {
    // All poses have the same number of points.
    may_have_poses_ = std::ranges::all_of(lines_, [&](const YoloLine& line) {
      return line.values.size() == lines_.front().values.size();
    });
    has_plain_poses_ = may_have_poses_ && std::ranges::all_of(lines_, [](const YoloLine& line) {
                         return line.values.size() % 2 == 0 && may_be_plain_pose(line.values);
                       });
  }

  [[nodiscard]] FrameSize stated_size() const override { return {}; }

  [[nodiscard]] TransformedAnnotation transform(const ImageTransform& change) const override {
    TextEditor editor(text_);
    for (const YoloLine& line : lines_) {
      if (is_polygon(line)) {
        for (std::size_t i = 0; i < line.values.size(); i += 2) put(line, i, true, change, editor);
        continue;
      }
      put(line, 0, true, change, editor);
      put(line, 2, false, change, editor);
      for (std::size_t i = yolo_box_numbers; i < line.values.size(); i += 3) {
        const bool is_labelled =
            line.values[i + 2] != 0 || line.values[i] > 0 || line.values[i + 1] > 0;
        if (is_labelled) put(line, i, true, change, editor);
      }
    }
    return {std::move(editor).finish(), true};
  }

 private:
  /// Otherwise it is a box, perhaps followed by points with visibilities.
  [[nodiscard]] bool is_polygon(const YoloLine& line) const {
    const std::size_t count = line.values.size();
    const bool has_pairs = count % 2 == 0 && std::ranges::count(line.values, 2.0) == 0;
    if (count == yolo_box_numbers || (!has_pairs && has_visibilities(line.values))) return false;
    if (!has_pairs) {
      throw UnsupportedAnnotation(
          fmt::format("line {} is not a YOLO box, polygon or pose", line.number));
    }
    if (has_plain_poses_ || (may_have_poses_ && has_visibilities(line.values))) {
      throw UnsupportedAnnotation(
          fmt::format("line {} may be either a YOLO polygon or a pose", line.number));
    }
    return true;
  }

  /// Transforms a pair of numbers: a point, or else a width and a height.
  static void put(const YoloLine& line, std::size_t first, bool is_point,
                  const ImageTransform& change, TextEditor& editor) {
    const auto text_of = [&](std::size_t i, bool mirrors) {
      if (!is_point || !mirrors) return std::string(line.words[i]);
      std::string text = fmt::format("{:.12f}", 1 - line.values[i]);
      text.resize(std::max(text.find_last_not_of('0'), text.find('.') + 1) + 1);
      return text;
    };
    const auto [x, y] = change.as_xy(text_of(first, change.rotation.mirrors_columns()),
                                     text_of(first + 1, change.rotation.mirrors_rows()));
    editor.replace(line.words[first], x);
    editor.replace(line.words[first + 1], y);
  }

  std::string_view text_;
  std::vector<YoloLine> lines_;
  bool may_have_poses_ = false;
  bool has_plain_poses_ = false;
};

}  // namespace

std::unique_ptr<Annotation> open_yolo(std::string_view text) {
  // Flags, as in `0 1 0 0 1`, have no decimal mark.
  if (text.find('.') == std::string_view::npos) return nullptr;
  std::vector<YoloLine> lines;
  std::size_t number = 0;
  for (std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size();) {
    const std::string_view characters = text.substr(at, text.find('\n', at) - at);
    at += characters.size() + 1;
    YoloLine line{++number};
    if (!read_yolo_line(characters, line)) return nullptr;
    if (!line.values.empty()) lines.push_back(std::move(line));
  }
  return std::make_unique<YoloAnnotation>(text, std::move(lines));
}

}  // namespace shard::labels
