// The names that a query may use, and the value of each for a sample.
#pragma once

#include <variant>

#include "query/sample_view.h"

namespace shard {

/// The first alternative is NULL. A view is valid until the sample changes.
using QueryValue =
    std::variant<std::monostate, std::int64_t, double, std::string_view, std::string>;

struct QueryColumn {
  std::string_view name;
  std::string_view type;  ///< As SQL spells it.
  /// Throws Error, also if the sample has the value, but it cannot be told.
  QueryValue (*value)(SampleView& sample);
  /// Whether the value can come from a field. Null if it needs none.
  bool (*reads)(std::string_view field);
};

std::span<const QueryColumn> query_columns();

/// A field's text, or NULL if the sample has no such field. Throws Error.
QueryValue field_value(SampleView& sample, std::string_view field);

}  // namespace shard
