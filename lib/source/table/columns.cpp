// Chooses a table's path column from its first rows, and splits each row into fields.
#include "source/table/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/table/layout.h"
#include "source/files/file_names.h"
#include "source/table/path_matcher.h"
#include "source/table/split_column.h"

namespace shard::table {
namespace {

constexpr std::size_t previewed_rows = 1000;
constexpr std::size_t max_columns = 20'000;

// Uses of a column other than as a field. No field can have these names.
constexpr std::string_view as_path = "/";
constexpr std::string_view as_split = "=";
constexpr std::string_view as_rest = "*";
constexpr std::string_view as_nothing = "-";

/// A cell as a label. NumPy's savetxt writes 3 as `3.000e+00`, which is no class's name.
std::string label_in(std::string_view cell) {
  constexpr double max_exact = 1e9;  // spreadsheets round the longer numbers that they write so
  cell = csv::trimmed(cell);
  const std::size_t plus = cell.find('+');
  if (plus == std::string_view::npos || plus == 0) return std::string(cell);
  const std::optional<double> value = parse_decimal(cell);
  return value && std::abs(*value) < max_exact && std::trunc(*value) == *value
             ? std::to_string(static_cast<std::int64_t>(*value))
             : std::string(cell);
}

/// Annotations that allow several labels write a single one as `[3]`.
std::string class_label_in(std::string_view cell) {
  constexpr std::string_view wrapping = "[]\"' \t\r\n";
  std::string label = label_in(cell);
  const std::size_t first = label.find_first_not_of(wrapping);
  if (!label.starts_with('[') || !label.ends_with(']') || first == std::string::npos) return label;
  std::string element = label_in(label.substr(first, label.find_last_not_of(wrapping) + 1 - first));
  return as_integer(element) ? element : label;
}

}  // namespace

Columns::Columns(const Job& job, const Table& table, const TableOptions& options,
                 const std::string& split_column, bool labels_by_default)
    : table_(table) {
  preview(job);
  for (const auto& [name, typed] : options.columns) {
    const std::string field = typed == as_nothing ? typed : as_field(typed).value();
    (name == as_rest ? rest_field_ : uses_[require(name, message("<column>"))]) = field;
  }
  if (!split_column.empty()) split_column_ = require(split_column, message("<split_column>"));
  if (!options.path_column.empty()) {
    path_column_ = require(options.path_column, message("<path_column>"));
  } else if (table.has_header()) {
    const auto is_certain = [](const ColumnPreview& column) {
      return csv::is_path_name(column.name);
    };
    if (std::ranges::count_if(columns_, is_certain) == 1)
      path_column_ = std::ranges::find_if(columns_, is_certain)->name;
  } else if (find("path") && find("label")) {
    path_column_ = "path";
    if (labels_by_default && uses_.empty() && split_column_ != "label" &&
        columns_[find("label").value()].is_numeric)
      uses_["label"] = "cls";
  }
}

void Columns::ColumnPreview::add(const TableCell& cell) {
  const std::string_view text = csv::trimmed(cell.text);
  paths += csv::looks_like_path(text) ? 1U : 0U;
  filled += text.empty() || cell.is_missing() ? 0U : 1U;
  split_names += is_split_word(text) ? 1U : 0U;
  longest = std::max(longest, text.size());
  is_numeric = is_numeric && as_integer(label_in(text));
}

void Columns::preview(const Job& job) {
  std::map<std::string, std::size_t, std::less<>> numbers;
  std::set<std::pair<std::uint64_t, std::size_t>> keys;
  std::size_t rows = 0;
  table_.read(job, [&](const TableRow& row) {
    for (const TableCell& cell : row.cells) {
      const auto [found, is_new] = numbers.try_emplace(cell.name, columns_.size());
      if (is_new) columns_.push_back({cell.name});
      if (columns_.size() > max_columns)
        throw_usage_error(table_.name(),
                          message("the table has more than {} columns, which is the limit",
                                  with_commas(max_columns)));
      ColumnPreview& column = columns_[found->second];
      const std::string_view text = csv::trimmed(cell.text);
      if (rows == 0) column.first_cell = text.substr(0, PATH_MAX);
      column.add(cell);
      if (!text.empty() && text.size() < PATH_MAX)
        keys.emplace(match_key(normalize_cell(text)), found->second);
    }
    return ++rows < previewed_rows && keys.size() < previewed_rows * 100;
  });
  if (rows == 0)
    throw Error(ErrorKind::data, {.path = table_.name()},
                "the table has no rows. Check that this is the right file");
  sought_.insert(keys.begin(), keys.end());
  if (table_.layout() != nullptr && table_.has_header()) seek_header_cells();
}

void Columns::seek_header_cells() {
  for (const ColumnPreview& column : columns_) {
    is_sample_[match_key(normalize_cell(column.first_cell))] = false;
    is_sample_[match_key(normalize_cell(column.name))] = false;
  }
}

std::optional<std::size_t> Columns::find(std::string_view name) const {
  auto found = std::ranges::find(columns_, name, &ColumnPreview::name);
  if (found == columns_.end()) {
    found = std::ranges::find(columns_, csv::column_key(name), [](const ColumnPreview& column) {
      return csv::column_key(column.name);
    });
  }
  if (found != columns_.end()) return found - columns_.begin();
  const std::optional<std::uint64_t> number = parse_unsigned(name);
  return number && *number >= 1 && *number <= columns_.size() ? std::optional(*number - 1)
                                                              : std::nullopt;
}

const std::string& Columns::require(std::string_view name, const Message& option) const {
  if (const auto number = find(name)) return columns_[*number].name;
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const ColumnPreview& column : columns_) names.push_back(column.name);
  throw_usage_error(
      table_.name(),
      message("the table has no column '{}' for ", name) + option +
          message(". {} are {}",
                  table_.has_header() ? "The columns" : "The table has no header, so the columns",
                  listed(names, 20)));
}

bool Columns::header_names_file() const {
  // pandas numbers the columns that have no names.
  if (table_.layout() == nullptr || table_.layout()->has_known_name ||
      parse_unsigned(*path_column_))
    return false;
  const auto found = is_sample_.find(match_key(normalize_cell(*path_column_)));
  return found != is_sample_.end() && found->second;
}

bool Columns::first_row_may_be_header() const {
  if (table_.layout() == nullptr || !table_.has_header() || columns_.size() < 2) return false;
  const ColumnPreview& files = *std::ranges::find(columns_, *path_column_, &ColumnPreview::name);
  const std::string& cell = files.first_cell;
  const auto has_number = [](const ColumnPreview& column) {
    return parse_decimal(column.first_cell).has_value();
  };
  if (cell.empty() || csv::looks_like_path(cell) ||
      is_sample_.at(match_key(normalize_cell(cell))) || std::ranges::any_of(columns_, has_number)) {
    return false;
  }
  if (csv::is_path_name(cell) || (files.paths > 0 && files.paths + 1 == files.filled)) return true;
  // In a column of stems, the cell may name a missing file, so the header must be doubtful too.
  return files.named_files > 0 && std::ranges::none_of(cell, is_ascii_digit) &&
         (csv::path_name_rank(cell) || !table_.layout()->has_known_name);
}

void Columns::note_sample(std::uint64_t key, std::string_view stem) {
  if (first_stem_.empty()) first_stem_ = stem;
  if (const auto found = is_sample_.find(key); found != is_sample_.end()) found->second = true;
  const auto [first, last] = sought_.equal_range(key);
  for (auto cell = first; cell != last; ++cell) ++columns_[cell->second].named_files;
  sought_.erase(first, last);
}

const std::string& Columns::choose_path_column() const {
  const std::size_t most = std::ranges::max(columns_, {}, &ColumnPreview::named_files).named_files;
  std::vector<const ColumnPreview*> candidates;
  for (const ColumnPreview& column : columns_) {
    if (column.name == split_column_) continue;
    if (most > 0 ? 2 * column.named_files > most
                 : column.paths > 0 || csv::is_path_name(column.name)) {
      candidates.push_back(&column);
    }
  }
  // Numbers in `id` may match stems by chance; names with an extension do not.
  const auto rank = [](const ColumnPreview* column) {
    return std::pair(column->paths == 0, csv::path_name_rank(column->name).value_or(SIZE_MAX));
  };
  std::ranges::stable_sort(candidates, {}, rank);
  if (candidates.size() == 1 ||
      (candidates.size() > 1 && rank(candidates[0]) < rank(candidates[1]) &&
       candidates[0]->paths > 0)) {
    return candidates[0]->name;
  }
  std::vector<std::string> names;
  std::vector<std::string> first_cells;
  first_cells.reserve(columns_.size());
  for (const ColumnPreview& column : columns_) {
    if (std::ranges::count(candidates, &column) > 0) names.push_back(column.name);
    first_cells.push_back(
        fmt::format("'{}' in column '{}'", clipped(column.first_cell, 60), column.name));
  }
  if (!candidates.empty()) {
    throw_usage_error(
        table_.name(),
        message("several columns could contain the file names: {}. Choose one with <path_column>",
                listed(names, 20)));
  }
  throw_usage_error(
      table_.name(),
      message("no column matches the file names, at least in the first rows of the table. The "
              "first row has {}, but the files have names such as '{}' (extension not shown). A "
              "cell must contain a file's whole name, with or without the extension, and columns "
              "must be separated by commas, semicolons, tabs, '|' or spaces. Add a column of file "
              "names. If only later rows match, choose the column with <path_column>",
              listed(first_cells, 20), base_name(first_stem_)));
}

/// A column that the options already use counts only if both its name and its cells show splits.
void Columns::find_split_column() {
  const auto rank = [&](const ColumnPreview& column) {
    // A column such as `id` may hold `train_1`, `train_2` and so on.
    const bool has_splits =
        2 * column.split_names > column.filled && !csv::path_name_rank(column.name);
    // `set` and `usage` are everyday words, so their cells must be splits, or codes such as `2`.
    const std::string key = csv::column_key(column.name);
    const bool is_prose =
        (key == "set" || key == "usage") && column.split_names == 0 && column.longest > 2;
    const bool is_named_so = is_split_column_name(column.name) && !is_prose;
    if (uses_.contains(column.name) && !(has_splits && is_named_so)) return 0;
    return (has_splits ? 2 : 0) + (is_named_so ? 1 : 0);
  };
  const ColumnPreview& best = *std::ranges::max_element(columns_, {}, rank);
  if (rank(best) == 0) return;
  split_column_ = best.name;
  any_word_is_split_ = is_split_column_name(best.name);
}

std::optional<Message> Columns::doubt_about_path(bool doubts_always) const {
  const auto is_named_for_paths = [](const ColumnPreview& column) {
    return csv::path_name_rank(column.name) || column.name == "__key__";
  };
  const auto chosen = std::ranges::find(columns_, path_column_, &ColumnPreview::name);
  if (!was_path_sought_ || !chosen->is_numeric || is_named_for_paths(*chosen)) return std::nullopt;
  const auto rival = std::ranges::find_if(columns_, [&](const ColumnPreview& column) {
    return column.is_numeric && is_named_for_paths(column);
  });
  if (rival == columns_.end() && !doubts_always) return std::nullopt;
  return message(
      "only the numbers in the column '{}' match the names of the samples, and they may do so by "
      "chance{}. Confirm the column with <path_column {}>, or correct the table",
      chosen->name,
      rival == columns_.end()
          ? ""
          : fmt::format(". The column '{}' has values such as '{}', but the "
                        "samples have names such as '{}'",
                        rival->name, clipped(rival->first_cell, 60), base_name(first_stem_)),
      chosen - columns_.begin() + 1);
}

void Columns::resolve() {
  was_path_sought_ = !path_column_;
  if (!path_column_) path_column_ = choose_path_column();
  sought_ = {};
  uses_.try_emplace(*path_column_, as_path);
  if (split_column_.empty()) {
    find_split_column();
  } else {
    uses_.try_emplace(split_column_, as_split);
  }
  has_rest_ = std::ranges::any_of(
      columns_, [&](const ColumnPreview& column) { return !uses_.contains(column.name); });
  const auto conflict =
      std::ranges::find(uses_, rest_field_, [](const auto& use) { return use.second; });
  if (has_rest_ && rest_field_ != as_nothing && conflict != uses_.end()) {
    throw_usage_error(
        table_.name(),
        message(
            "the column '{}' and the remaining columns would both be stored in the field {}. "
            "Choose another field for the remaining columns, for example <column '*=meta.json'>",
            conflict->first, rest_field_));
  }
}

std::string Columns::describe() const {
  std::vector<std::string> parts{fmt::format("the column '{}' has the file names", *path_column_)};
  for (const auto& [name, use] : uses_) {
    if (use == as_path) continue;
    parts.push_back(fmt::format("'{}' {}", name,
                                use == as_nothing ? "is dropped"
                                : use == as_split ? "has the split names"
                                                  : "is stored as " + use));
  }
  if (has_rest_)
    parts.push_back(rest_field_ == as_nothing ? "the other columns are dropped"
                                              : "the other columns are stored as " + rest_field_);
  return joined(parts, ", ");
}

std::string Columns::split_in(const TableCell& cell) const {
  if (cell.is_missing()) return "";
  std::string name = split_name_of(cell.text);
  return any_word_is_split_ || is_split_word(name) ? name : "";
}

void Columns::split(TableRow& row, RowContent& out) {
  out.path.clear();
  out.label.reset();
  out.members.clear();
  out.split.clear();
  std::string rest = "{";
  for (TableCell& cell : row.cells) {
    if (cell.name == *path_column_ && !cell.is_missing()) out.path = normalize_cell(cell.text);
    if (!split_column_.empty() && cell.name == split_column_) out.split = split_in(cell);
    const auto use = uses_.find(cell.name);
    if (use == uses_.end()) {
      json::put_property(rest, cell);
    } else if (use->second == "cls") {
      out.label = cell.is_missing() ? "" : class_label_in(cell.text);
    } else if (use->second != as_path && use->second != as_split && use->second != as_nothing &&
               !(extension_of(use->second) == "txt" ? cell.is_missing() : cell.is_null())) {
      out.members.emplace_back(use->second, std::move(cell.text));
    }
  }
  if (!out.label && std::ranges::any_of(uses_, [](const auto& use) { return use.second == "cls"; }))
    out.label = "";
  if (rest_field_ != as_nothing && (has_rest_ || rest.size() > 1))
    out.members.emplace_back(rest_field_, std::move(rest += '}'));
}

}  // namespace shard::table
