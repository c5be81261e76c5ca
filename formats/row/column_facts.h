// How a column's values make its ColumnFacts, and what follows from those. Private to Survey.
#pragma once

#include "formats/row/survey.h"

namespace shard::row {

constexpr unsigned bit_of(Kind kind) { return 1U << static_cast<unsigned>(kind); }

inline bool has(const ColumnFacts& facts, unsigned flags) { return (facts.flags & flags) != 0; }

inline bool is_absent(const Cell& cell) {
  return cell.form == CellForm::null || cell.form == CellForm::untyped;
}

inline std::span<const std::string_view> strings_of(const Cell& cell) {
  return cell.strings.empty() ? std::span(&cell.stored, cell.count) : std::span(cell.strings);
}

void observe(ColumnFacts& facts, const Cell& cell, bool is_keyed);
void merge_facts(ColumnFacts& facts, const ColumnFacts& other);
/// Whether more values of the same type could change the column's field.
bool is_undecided(const ColumnFacts& facts);

bool is_list(const ColumnFacts& facts);
/// Whether bytes are named after the image format that they begin with.
bool holds_images(const ColumnFacts& facts);
/// The kind that can hold all values. Nothing if there is none, or if the name has declared one.
std::optional<Kind> common_kind(const ColumnFacts& facts);
/// The field of a column's usual value, with `*` for the extension of an image.
std::string usual_field(const ColumnFacts& facts);

/// Appends the fields that one cell makes: none for a null, and several for a list of files.
void add_fields(std::vector<Cell>& fields, Cell cell, const ColumnFacts& facts, bool is_keyed);

}  // namespace shard::row
