// The charts of shardcheck's report: histograms as columns, and class sizes as bars.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace shard::cli {

struct ChartEntry {
  std::string label;
  std::uint64_t value = 0;
};

/// With `labels_at_edges`, each label is at its column's left edge, and the last entry is only a
/// label.
std::string column_chart(std::string_view title, std::span<const ChartEntry> columns,
                         bool labels_at_edges);

/// A horizontal bar for each entry, with its label and its value.
std::string bar_chart(std::string_view title, std::span<const ChartEntry> bars);

}  // namespace shard::cli
