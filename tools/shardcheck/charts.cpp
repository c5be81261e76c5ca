// Draws the charts of shardcheck's report: chooses the scales, and places the bars and labels.
#include "shardcheck/charts.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "common/drawing.h"
#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

constexpr double right = 800;

double largest(std::span<const ChartEntry> columns) {
  return std::max(static_cast<double>(std::ranges::max(columns, {}, &ChartEntry::value).value),
                  1.0);
}

}  // namespace

std::string column_chart(std::string_view title, std::span<const ChartEntry> columns,
                         bool labels_at_edges) {
  constexpr double left = 80;
  constexpr double top = 32;
  constexpr double bottom = 132;
  constexpr std::size_t most_labels = 10;
  const double step = std::max(round_step(largest(columns) / 4), 1.0);
  const int rules = static_cast<int>(std::ceil(largest(columns) / step));
  const auto height_of = [&](double value) { return (bottom - top) * value / (rules * step); };

  Drawing drawing;
  drawing.text(left, 10, "start", title);
  for (int rule = 0; rule <= rules; ++rule) {
    const double y = bottom - height_of(rule * step);
    drawing.line(left, y, right, y);
    drawing.text(left - 8, y, "end", with_commas(static_cast<std::uint64_t>(rule * step)));
  }
  const double pitch = std::min(
      (right - left) / static_cast<double>(columns.size() - (labels_at_edges ? 1 : 0)), 90.0);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double x = left + (pitch * static_cast<double>(i));
    const double height = height_of(static_cast<double>(columns[i].value));
    if (height > 0) drawing.box(x + (pitch * 0.05), bottom - height, pitch * 0.9, height, "plain");
    if (i % divide_up(columns.size(), most_labels) == 0)
      drawing.text(labels_at_edges ? x : x + (pitch / 2), bottom + 14, "middle", columns[i].label);
  }
  return drawing.svg(title, bottom + 26);
}

std::string bar_chart(std::string_view title, std::span<const ChartEntry> bars) {
  constexpr double left = 260;
  constexpr double row_height = 20;
  const double most = largest(bars);
  Drawing drawing;
  double y = row_height / 2;
  for (const auto& [label, value] : bars) {
    const double length = (right - left - 20) * static_cast<double>(value) / most;
    drawing.text(left - 8, y, "end", clipped(printable(label), 18));
    if (value > 0) drawing.box(left, y - 7, length, 14, "plain");
    drawing.text(left + length + 6, y, "start", with_commas(value));
    y += row_height;
  }
  return drawing.svg(title, y - (row_height / 2));
}

}  // namespace shard::cli
