// Writes the HTML of cards, and places a thumbnail and its box in the card's frame.
#include "shardcheck/cards.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/html.h"

namespace shard::cli {
namespace {

/// The size of `.frame` in the style sheet, in CSS pixels.
constexpr double frame_width = 160;
constexpr double frame_height = 124;
/// A longer key does not fit on one line of a card that is half as wide as the page.
constexpr std::size_t max_short_key_bytes = 42;

/// The range of one axis that a frame shows, in pixels of the image.
struct VisibleRange {
  double from;
  double to;

  /// Covers the image and the box. So that the image stays recognizable, the range ends half an
  /// image beyond each edge.
  VisibleRange(double box_from, double box_to, double side)
      : from(std::clamp(box_from, -side / 2, 0.0)), to(std::clamp(box_to, side, side * 1.5)) {}
  [[nodiscard]] double length() const { return to - from; }
  [[nodiscard]] double middle() const { return (from + to) / 2; }
};

/// Shrinks the image so that a box outside it is visible too.
std::string boxed_image(std::string_view source, const ThumbnailBox& box) {
  constexpr double padding = 5;
  const VisibleRange across(box.left, box.right, box.image_width);
  const VisibleRange down(box.top, box.bottom, box.image_height);
  const double scale = std::min((frame_width - (2 * padding)) / across.length(),
                                (frame_height - (2 * padding)) / down.length());
  // An edge that is far away stops just outside the frame, which hides it.
  const auto in_frame = [&](double at, const VisibleRange& range, double frame) {
    return std::clamp((frame / 2) + ((at - range.middle()) * scale), -padding, frame + padding);
  };
  const auto position = [&](double left, double top, double right, double bottom) {
    const double x = in_frame(left, across, frame_width);
    const double y = in_frame(top, down, frame_height);
    return fmt::format("left:{:.1f}px;top:{:.1f}px;width:{:.1f}px;height:{:.1f}px", x, y,
                       in_frame(right, across, frame_width) - x,
                       in_frame(bottom, down, frame_height) - y);
  };
  const auto crosses_frame = [&](double from, double to, const VisibleRange& range, double frame) {
    const double first = in_frame(from, range, frame);
    const double last = in_frame(to, range, frame);
    return std::pair(first < frame && last > 0, first > 0 || last < frame);
  };
  const auto [overlaps_x, has_side] = crosses_frame(box.left, box.right, across, frame_width);
  const auto [overlaps_y, has_top_or_bottom] =
      crosses_frame(box.top, box.bottom, down, frame_height);
  if (!overlaps_x || !overlaps_y || !(has_side || has_top_or_bottom))
    return fmt::format(R"(<img alt="" src="{}"><em>box too far outside to draw</em>)", source);
  return fmt::format(R"(<img alt="" src="{}" style="{}"><span class="box" style="{}"></span>)",
                     source, position(0, 0, box.image_width, box.image_height),
                     position(box.left, box.top, box.right, box.bottom));
}

/// Escapes `text`, and marks flags so that a line does not break after their hyphens.
std::string with_marked_flags(std::string_view text) {
  std::string html;
  for (std::size_t at = 0; (at = text.find(" --")) != std::string_view::npos;) {
    const std::string_view flag = text.substr(at + 1, text.find(' ', at + 1) - (at + 1));
    html += fmt::format("{} <span>{}</span>", escape_html(text.substr(0, at)), escape_html(flag));
    text.remove_prefix(at + 1 + flag.size());
  }
  return html + escape_html(text);
}

std::string card_html(const Card& card) {
  std::string html = "<figure>";
  if (!card.jpeg.empty()) {
    const std::string source = data_url("image/jpeg", card.jpeg);
    html += fmt::format(R"(<div class="frame">{}</div>)",
                        card.box ? boxed_image(source, *card.box)
                                 : fmt::format(R"(<img alt="" src="{}">)", source));
  }
  html += "<figcaption>";
  if (!card.key.empty()) html += "<b>" + escape_html(card.key) + "</b>";
  html += "<p>" + with_marked_flags(card.text) + "</p>";
  if (!card.place.empty()) html += "<small>" + escape_html(card.place) + "</small>";
  return html + "</figcaption></figure>\n";
}

std::string label_html(const CardSection& section) {
  return fmt::format("<b>{}</b> <span>{}</span>", escape_html(section.title),
                     escape_html(section.subtitle));
}

}  // namespace

std::string cards_html(const CardSection& section, std::span<const Card> cards) {
  const bool has_long_key = std::ranges::any_of(
      cards, [](const Card& card) { return card.key.size() > max_short_key_bytes; });
  const char* const layout = has_long_key ? " long-keys" : cards.size() == 1 ? " half" : "";
  std::string html = fmt::format(
      "<section class=\"{}{}\"{}><h3>{}</h3><div class=\"cards\">\n", section.tone, layout,
      section.id.empty() ? "" : " id=\"" + escape_html(section.id) + '"', label_html(section));
  for (const Card& card : cards) html += card_html(card);
  return html + "</div></section>\n";
}

std::string link_html(const CardSection& section) {
  return fmt::format("<a class=\"{}\" href=\"#{}\">{}</a>\n", section.tone, escape_html(section.id),
                     label_html(section));
}

}  // namespace shard::cli
