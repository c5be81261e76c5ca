// Writes a card for each sample, with its shapes as SVG on top of its image.
#include "shardpack/preview_page.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "common/html.h"
#include "formats/common/text.h"
#include "io/store/url.h"

namespace shard::cli {
namespace {

constexpr std::string_view preview_style = R"(
body { max-width: 96rem; margin-top: 1.2rem; } h1 { overflow-wrap: anywhere; }
.samples { display: grid; gap: .8rem; align-items: start;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 17rem), 1fr)); }
figure { margin: 0; overflow: hidden; border: 1px solid var(--line); border-radius: .4rem;
  font-size: .85rem; line-height: 1.35; overflow-wrap: anywhere; break-inside: avoid; }
figure img, figure video, figure audio { display: block; width: 100%; }
figure video { max-height: 24rem; }
.image { position: relative; overflow: hidden; }
.image > :not(:first-child) { position: absolute; }
.image .overlay, .image svg { inset: 0; height: 100%; margin: 0; image-rendering: pixelated; }
.image svg * { stroke: var(--tone); stroke-width: 2; vector-effect: non-scaling-stroke; }
.image svg rect { fill: none; } .image svg polygon { fill: var(--tone); fill-opacity: .3; stroke-width: 1; }
.image span { padding: 0 .2rem; color: #000; background: var(--tone); font-size: .68rem;
  white-space: nowrap; }
#drawn:not(:checked) ~ .samples .image > :not(:first-child) { display: none; }
#drawn + label { display: inline-block; margin: 0 0 .8rem .3rem; }
figcaption, .member { padding: .3rem .6rem; }
figcaption b { display: block; font: 600 .8rem/1.4 ui-monospace, monospace; }
small, summary { color: var(--soft); font-size: .78rem; }
.member p { margin: 0; max-height: 9rem; overflow-y: auto; white-space: pre-wrap; }
)";

/// Keeps the line breaks.
std::string escaped_lines(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.pop_back();
    std::ranges::replace(line, '\t', ' ');
    out += escape_html(line) + (text.empty() ? "" : "\n");
  }
  return out;
}

/// Far outside the image, the exact value does not matter.
double as_percent(double fraction) { return 100 * std::clamp(fraction, -100.0, 100.0); }

std::string shapes_html(const std::vector<PreviewShape>& shapes) {
  std::string drawing;
  std::string labels;
  for (const PreviewShape& shape : shapes) {
    const std::string tone = fmt::format("--tone:hsl({} 95% 62%)", hash64(shape.label) % 360);
    drawing += fmt::format("<g style=\"{}\">", tone);
    for (const std::vector<double>& polygon : shape.polygons) {
      drawing += "<polygon points=\"";
      for (const double value : polygon) drawing += fmt::format("{:.1f} ", as_percent(value));
      drawing += "\"/>";
    }
    if (shape.box) {
      const auto [left, top, width, height] = *shape.box;
      drawing +=
          fmt::format(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"/>)",
                      as_percent(left), as_percent(top), as_percent(width), as_percent(height));
      labels += fmt::format(R"(<span style="{};left:{:.1f}%;top:{:.1f}%">{}</span>)", tone,
                            std::clamp(100 * left, 0.0, 90.0), std::clamp(100 * top, 0.0, 94.0),
                            escape_html(clipped(shape.label, 40)));
    }
    drawing += "</g>";
  }
  if (shapes.empty()) return "";
  return fmt::format(R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>{})", drawing,
                     labels);
}

std::string image_html(const PreviewMember& member) {
  return fmt::format(R"(<img alt="{}" src="{}">)", escape_html(member.field),
                     data_url(member.media_type, member.content));
}

std::string member_html(const PreviewMember& member, bool is_main_image) {
  const std::string heading =
      escape_html(fmt::format("{}, {}{}{}", member.field, byte_size(member.size),
                              member.note.empty() ? "" : ", ", member.note));
  const std::string kind = member.media_type.substr(0, member.media_type.find('/'));
  std::string body;
  if (kind == "image" && !is_main_image) body = image_html(member);
  if (kind == "audio" || kind == "video") {
    body = fmt::format(R"(<{0} controls src="{1}"></{0}>)", kind,
                       data_url(member.media_type, member.content));
  }
  if (kind == "text") body = fmt::format("<p dir=\"auto\">{}</p>", escaped_lines(member.content));
  const bool is_folded = kind == "text" && (!member.note.empty() ||
                                            (member.size > 200 && !member.field.ends_with("txt")));
  return is_folded ? fmt::format("<details class=\"member\"><summary>{}</summary>{}</details>",
                                 heading, body)
                   : fmt::format("<div class=\"member\"><small>{}</small>{}</div>", heading, body);
}

std::string sample_html(const PreviewSample& sample) {
  const bool has_image = !sample.members.empty() && sample.members[0].media_type == "image/jpeg";
  std::string html = "<figure>";
  if (has_image) {
    html += "<div class=\"image\">" + image_html(sample.members[0]);
    for (const std::string& overlay : sample.overlays)
      html +=
          fmt::format(R"(<img class="overlay" alt="" src="{}">)", data_url("image/png", overlay));
    html += shapes_html(sample.shapes) + "</div>";
  }
  html +=
      fmt::format("<figcaption><b>{}</b><bdi>{}</bdi> <small>{}</small></figcaption>",
                  escape_html(sample.key), escape_html(sample.label), escape_html(sample.split));
  for (const PreviewMember& member : sample.members)
    html += member_html(member, has_image && &member == sample.members.data());
  return html + "</figure>\n";
}

}  // namespace

std::string preview_page(const PreviewOptions& options, const PreviewResult& result) {
  Page page("Samples of " + without_secrets(options.dataset.native()), preview_style);
  const std::string drawn = fmt::format("{} of {}", with_commas(result.samples.size()),
                                        counted(result.selected, "sample"));
  page.add_paragraph(options.where.empty()
                         ? fmt::format("{}, drawn with the seed {}.", drawn, options.seed)
                         : fmt::format("{}, drawn with the seed {}, for which this is true:", drawn,
                                       options.seed));
  if (!options.where.empty()) page.add_markup("<pre>" + escaped_lines(options.where) + "</pre>\n");
  if (std::ranges::any_of(result.samples, [](const PreviewSample& sample) {
        return !sample.shapes.empty() || !sample.overlays.empty();
      })) {
    page.add_markup(
        R"(<input type="checkbox" id="drawn" checked><label for="drawn">Boxes and masks</label>)");
  }
  page.add_markup("<div class=\"samples\">\n");
  for (const PreviewSample& sample : result.samples) page.add_markup(sample_html(sample));
  page.add_markup("</div>\n");
  return page.html();
}

}  // namespace shard::cli
