// Collects the facts of all columns, and keeps two columns from becoming one field.
#include "formats/row/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "formats/image/sniff.h"
#include "formats/row/column_facts.h"
#include "formats/row/field_names.h"

namespace shard::row {
namespace {

/// Columns can only become one field if this is the same for them, as for `Label` and `label.cls`.
std::string rival_group(std::string_view column) {
  std::string name = clean_name(column);
  for (std::size_t dot = name.rfind('.'); dot != std::string::npos && kind_of(name) != Kind::bytes;
       dot = name.rfind('.')) {
    name.resize(dot);
  }
  return std::string(role_of(name));
}

}  // namespace

ColumnFacts& Survey::facts_for(const std::string& column) {
  const auto [entry, is_new] = columns_.try_emplace(column);
  if (!is_new) return entry->second;
  if (columns_.size() > max_columns)
    throw UnsupportedRow(
        "the rows have more than 100,000 columns. Write the data with fewer columns");
  entry->second.stem = clean_name(column);
  return entry->second;
}

void Survey::add(const Row& row, bool is_untyped) {
  bool has_changed = note_rivals(row);
  for (const Cell& cell : row.cells) {
    ColumnFacts& facts = facts_for(cell.column_name());
    const std::pair before(facts.flags, facts.kinds);
    observe(facts, cell, row.key.has_value());
    if (is_untyped) facts.flags |= ColumnFacts::untyped;
    has_changed = has_changed || before != std::pair(facts.flags, facts.kinds);
  }
  if (has_changed) settle_rivals();
}

void Survey::merge(const Survey& other) {
  for (const auto& [column, facts] : other.columns_) merge_facts(facts_for(column), facts);
  for (const auto& [role, columns] : other.rivals_)
    rivals_[role].insert(columns.begin(), columns.end());
  settle_rivals();
}

/// Records the columns of a row that could become the same field. Returns whether any are new.
bool Survey::note_rivals(const Row& row) {
  if (std::ranges::equal(row.cells, last_names_, {}, &Cell::column_name)) return false;
  last_names_.clear();
  std::map<std::string, const std::string*> first_by_role;
  bool found = false;
  for (const Cell& cell : row.cells) {
    last_names_.push_back(cell.column_name());
    if (!cell.column.empty()) continue;
    const auto [first, is_new] = first_by_role.emplace(rival_group(cell.name), &cell.name);
    if (is_new) continue;
    std::set<std::string>& rivals = rivals_[first->first];
    const std::size_t known = rivals.size();
    rivals.insert({cell.name, *first->second});
    found = found || rivals.size() > known;
  }
  return found;
}

/// Of `text` and `caption`, neither can be the bare `txt`. Of `url` and `URL`, the second becomes
/// `url_2`.
void Survey::settle_rivals() {
  for (const auto& [role, names] : rivals_) {
    std::vector<ColumnFacts*> rivals;
    std::map<std::string, std::size_t> claims;
    for (const bool is_clean : {true, false}) {
      for (const std::string& name : names) {
        ColumnFacts& facts = columns_.at(name);
        if (facts.kinds == 0 || (clean_name(name) == name) != is_clean) continue;
        facts.stem = clean_name(name);
        facts.may_be_bare = true;
        ++claims[usual_field(facts)];
        rivals.push_back(&facts);
      }
    }
    std::map<std::string, std::size_t> taken;
    for (ColumnFacts* facts : rivals) {
      facts->may_be_bare = claims[usual_field(*facts)] == 1;
      if (const std::size_t number = ++taken[usual_field(*facts)]; number > 1) {
        facts->stem.insert(std::min(facts->stem.find('.'), facts->stem.size()),
                           fmt::format("_{}", number));
      }
    }
  }
}

bool Survey::needs_more_rows() const {
  return columns_.empty() || std::ranges::any_of(columns_, [](const auto& column) {
           return is_undecided(column.second);
         });
}

void Survey::name_fields(Row& row) const {
  std::vector<Cell> fields;
  fields.reserve(row.cells.size());
  const bool is_keyed = row.key.has_value();
  for (Cell& cell : row.cells) {
    if (const auto known = columns_.find(cell.column_name()); known != columns_.end()) {
      add_fields(fields, std::move(cell), known->second, is_keyed);
    } else {
      ColumnFacts alone{.stem = clean_name(cell.column_name())};
      observe(alone, cell, is_keyed);
      add_fields(fields, std::move(cell), alone, is_keyed);
    }
  }
  row.cells = std::move(fields);

  // An `image` that is a PNG yields to a column named `png`.
  for (Cell& cell : row.cells) {
    if (cell.name.size() <= 4 && image_format_of(cell.name) &&
        clean_name(cell.column) != cell.name &&
        std::ranges::count(row.cells, cell.name, &Cell::name) > 1)
      cell.name = clean_name(cell.column) + '.' + cell.name;
  }
  std::ranges::sort(row.cells, {}, &Cell::name);
  const auto first = std::ranges::adjacent_find(row.cells, {}, &Cell::name);
  if (first == row.cells.end()) return;
  throw UnsupportedRow(
      fmt::format("the columns {} and {} would both become the field {}. Rename one of the "
                  "columns, and write the file again",
                  first->column, std::next(first)->column, first->name));
}

std::map<std::string, std::string> Survey::renamed_columns() const {
  std::map<std::string, std::string> fields;
  for (const auto& [column, facts] : columns_) {
    if (facts.stem != clean_name(column)) fields[column] = usual_field(facts);
  }
  return fields;
}

std::map<std::string, std::string> Survey::mixed_columns() const {
  std::map<std::string, std::string> fields;
  for (const auto& [column, facts] : columns_) {
    // Some texts in CSV look like numbers. But one word among numeric labels is a mistake.
    if (has(facts, ColumnFacts::untyped) && role_of(facts.stem) != "cls") continue;
    if (std::popcount(facts.kinds) > 1 && common_kind(facts)) fields[column] = usual_field(facts);
  }
  return fields;
}

std::map<std::string, std::string> Survey::foreign_columns() const {
  std::map<std::string, std::string> fields;
  for (const auto& [column, facts] : columns_) {
    if (facts.kinds != 0 && (!has(facts, ColumnFacts::keyed) || usual_field(facts) != column))
      fields[column] = usual_field(facts);
  }
  return fields;
}

std::set<std::string> Survey::columns_with_negative_integers() const {
  std::set<std::string> names;
  for (const auto& [column, facts] : columns_) {
    if (has(facts, ColumnFacts::negative)) names.insert(column);
  }
  return names;
}

std::vector<std::string> Survey::columns_with_paths() const {
  std::vector<std::string> names;
  for (const auto& [column, facts] : columns_) {
    if (has(facts, ColumnFacts::path)) names.push_back(column);
  }
  return names;
}

}  // namespace shard::row
