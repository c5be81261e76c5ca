#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace shard::cli {

struct Column {
  std::string label;
  std::uint64_t value = 0;
};

/// With `labels_edges`, a label stands at its column's left edge, and the last column is only that.
std::string column_chart(std::string_view title, std::span<const Column> columns,
                         bool labels_edges);

/// A row for each, with its label and its value.
std::string bar_chart(std::string_view title, std::span<const Column> bars);

}  // namespace shard::cli
