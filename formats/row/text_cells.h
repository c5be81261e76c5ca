// Gives the cells of CSV and JSON the kinds that typed columns have.
#pragma once

#include "formats/json/records.h"
#include "formats/row/row.h"

namespace shard::row {

/// Whether a number has a point or an exponent, or is infinite.
inline bool is_float(std::string_view number) {
  return number.find_first_of(".eEI") != std::string_view::npos;
}

/// Replaces the row's cells with views of `values`. A float or a 64-bit integer is of the kind
/// `integer`, and the Survey finds out whether its column has fractions. If `is_untyped`, as in
/// CSV, a string may be a number, and an empty one is null.
void assign_text_cells(Row& row, std::span<const json::Property> values, bool is_untyped);

}  // namespace shard::row
