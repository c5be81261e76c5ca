// Collects the facts of each column, and gives a row's cells the types and names that follow.
#include "formats/row/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/json/records.h"
#include "formats/row/field_names.h"

namespace shard::row {
namespace {

constexpr unsigned bit_of(Kind kind) { return 1U << static_cast<unsigned>(kind); }

bool has(const ColumnFacts& facts, unsigned flags) { return (facts.flags & flags) != 0; }

bool is_absent(const Cell& cell) {
  return cell.form == CellForm::null || cell.form == CellForm::untyped;
}

std::span<const std::string_view> strings_of(const Cell& cell) {
  return cell.strings.empty() ? std::span(&cell.stored, cell.count) : std::span(cell.strings);
}

void keep_least(ColumnFacts& facts, std::string_view suggested, const std::string& extension) {
  std::string& known = facts.extensions.emplace(suggested, extension).first->second;
  if (extension < known) known = extension;
}

void observe_bytes(ColumnFacts& facts, std::string_view bytes) {
  if (!has(facts, ColumnFacts::binary) && !is_utf8(bytes)) facts.flags |= ColumnFacts::binary;
  if (bytes.empty() || has(facts, ColumnFacts::no_image)) return;
  const std::optional<ImageFormat> format = sniff_image(bytes);
  if (!format) {
    facts.flags |= ColumnFacts::no_image;
  } else if (format != ImageFormat::bmp && format != ImageFormat::netpbm) {
    facts.flags |= ColumnFacts::image;
  }
}

void observe(ColumnFacts& facts, const Cell& cell, bool is_keyed) {
  if (is_absent(cell)) return;
  facts.kinds |= bit_of(cell.kind);
  if (is_keyed) facts.flags |= ColumnFacts::keyed;
  if (cell.form == CellForm::file) {
    facts.flags |= ColumnFacts::binary | ColumnFacts::no_image;  // each is named by itself
    if (sniff_image(cell.content())) return;
    const std::string_view suggested = audio_or_video_extension(cell.content());
    if (suggested.empty() || suggested != cell.extension) facts.flags |= ColumnFacts::odd_path;
    if (!cell.extension.empty()) keep_least(facts, suggested, cell.extension);
    return;
  }
  if (cell.count == 0) facts.flags |= ColumnFacts::empty_list;
  if (cell.count > 1 || cell.form == CellForm::sequence) facts.flags |= ColumnFacts::list;
  if (std::ranges::any_of(cell.steps, [](std::size_t count) { return count > 1; }))
    facts.flags |= ColumnFacts::nested_list;
  if (cell.kind != Kind::bytes) return;
  for (const std::string_view bytes : strings_of(cell)) observe_bytes(facts, bytes);
}

/// An image that some rows lack is no list, since a list of files leaves no trace when it is empty.
bool is_list(const ColumnFacts& facts) {
  return has(facts, ColumnFacts::list) ||
         (has(facts, ColumnFacts::empty_list) && !has(facts, ColumnFacts::binary));
}

/// The kind that can hold all values. Nothing if there is none, or if the name has declared one.
std::optional<Kind> common_kind(const ColumnFacts& facts) {
  if (std::has_single_bit(facts.kinds)) {
    const bool is_json = is_list(facts) && !has(facts, ColumnFacts::binary);
    return is_json ? Kind::json : static_cast<Kind>(std::countr_zero(facts.kinds));
  }
  if (facts.kinds == 0 || facts.kinds >= bit_of(Kind::array) || has(facts, ColumnFacts::binary) ||
      kind_of(facts.stem) != Kind::bytes)
    return std::nullopt;
  return is_list(facts) || (facts.kinds & bit_of(Kind::json)) != 0 ? Kind::json : Kind::text;
}

/// The field of a column's usual value, with `*` for the extension of an image.
std::string usual_field(const ColumnFacts& facts) {
  const Kind kind = common_kind(facts).value_or(Kind::bytes);
  if (kind == Kind::bytes && has(facts, ColumnFacts::list)) return facts.stem + "_0";
  if (kind == Kind::bytes && has(facts, ColumnFacts::keyed)) return facts.stem;
  if (kind == Kind::bytes && role_of(facts.stem) == "image")
    return image_field_for(facts.stem, "*", facts.may_be_bare);
  return field_for(facts.stem, kind, facts.may_be_bare);
}

std::string json_list(std::span<const std::string_view> strings) {
  std::string list = "[";
  for (const std::string_view text : strings)
    json::put_string(list.append(list.size() > 1 ? "," : ""), valid_utf8(text));
  return list + ']';
}

std::string list_as_json(const Cell& cell) {
  if (cell.kind != Kind::bytes) return '[' + cell.decoded.value_or("") + ']';
  std::span<const std::string_view> rest = strings_of(cell);
  if (cell.form == CellForm::feature) return json_list(rest);
  std::string list = "[";
  for (const std::size_t count : cell.steps) {
    list.append(list.size() > 1 ? "," : "").append(json_list(rest.first(count)));
    rest = rest.subspan(count);
  }
  return list + ']';
}

/// A row without a path takes the extension that the paths of like files have.
std::string file_extension(const ColumnFacts& facts, const Cell& cell) {
  if (!cell.extension.empty()) return cell.extension;
  const std::string_view suggested = audio_or_video_extension(cell.content());
  if (const auto found = facts.extensions.find(suggested); found != facts.extensions.end())
    return found->second;
  return suggested.empty() && facts.extensions.size() == 1 ? facts.extensions.begin()->second
                                                           : std::string(suggested);
}

/// Appends the fields of one row.
struct FieldMaker {
  std::vector<Cell>& fields;
  bool is_keyed;

  void add(Cell cell, const ColumnFacts& facts) const {
    const std::string name = cell.column.empty() ? facts.stem : clean_name(cell.name);
    if (cell.column.empty()) cell.column = std::move(cell.name);
    const bool is_feature = cell.form == CellForm::feature || cell.form == CellForm::sequence;
    if (is_absent(cell)) {
      if (cell.form == CellForm::null) return;
      if (facts.kinds != 0 && !(is_list(facts) && common_kind(facts) == Kind::json)) return;
      cell.kind = Kind::json;
      cell.decoded = "[]";
    } else if (is_feature && cell.kind == Kind::bytes && has(facts, ColumnFacts::binary) &&
               (is_list(facts) || cell.count != 1)) {
      add_files(name, cell, facts);
      return;
    } else if (is_feature && (is_list(facts) || cell.count != 1)) {
      cell.decoded = list_as_json(cell);
      cell.kind = Kind::json;
    } else if (const Kind kind = common_kind(facts).value_or(cell.kind); kind != cell.kind) {
      if (kind == Kind::json && cell.kind != Kind::integer) {
        const std::string text = valid_utf8(cell.content());
        json::put_string(cell.decoded.emplace(), text);
      }
      cell.kind = kind;
    }
    add_named(name, std::move(cell), facts);
  }

  void add_files(const std::string& name, const Cell& list, const ColumnFacts& facts) const {
    const std::span<const std::string_view> strings = strings_of(list);
    const auto add_file = [&](const std::string& element, std::size_t number) {
      add_named(element, {.stored = strings[number], .column = list.column}, facts);
    };
    if (list.form == CellForm::feature) {
      for (std::size_t i = 0; i < strings.size(); ++i) add_file(fmt::format("{}_{}", name, i), i);
    }
    const bool is_nested = has(facts, ColumnFacts::nested_list);
    for (std::size_t step = 0, next = 0; step < list.steps.size(); ++step) {
      const std::string element = fmt::format("{}_{}", name, step);
      for (std::size_t i = 0; i < list.steps[step]; ++i)
        add_file(is_nested ? fmt::format("{}_{}", element, i) : element, next++);
    }
  }

  void add_named(const std::string& name, Cell cell, const ColumnFacts& facts) const {
    cell.name = cell.kind == Kind::bytes ? bytes_field(name, cell, facts)
                                         : field_for(name, cell.kind, facts.may_be_bare);
    fields.push_back(std::move(cell));
  }

  [[nodiscard]] std::string bytes_field(const std::string& name, const Cell& cell,
                                        const ColumnFacts& facts) const {
    const bool is_file = cell.form == CellForm::file;
    if (is_keyed && !is_file) return name;
    // An image that we encoded must not take a name that claims another format.
    const std::optional<ImageFormat> claimed = image_format_of(name);
    if (claimed && (!cell.decoded || claimed == sniff_image(cell.content()))) return name;
    if (!is_file && role_of(name) == "txt") return field_for(name, Kind::bytes, facts.may_be_bare);
    const bool holds_images = has(facts, ColumnFacts::image) && !has(facts, ColumnFacts::no_image);
    if (is_file || holds_images || role_of(name) == "image") {
      if (const std::string_view extension = image_extension(cell.content()); !extension.empty())
        return image_field_for(name, extension, facts.may_be_bare);
    }
    if (!is_file || name.find('.') != std::string::npos) return name;
    const std::string extension = file_extension(facts, cell);
    return extension.empty() || extension == name ? name : name + '.' + extension;
  }
};

}  // namespace

ColumnFacts& Survey::facts_for(const std::string& column) {
  const auto [entry, is_new] = columns_.try_emplace(column);
  if (!is_new) return entry->second;
  if (columns_.size() > max_columns)
    throw UnsupportedRow("its rows have more than 100,000 columns; write it with fewer");
  entry->second.stem = clean_name(column);
  return entry->second;
}

void Survey::add(const Row& row) {
  bool has_changed = note_rivals(row);
  for (const Cell& cell : row.cells) {
    ColumnFacts& facts = facts_for(cell.column_name());
    const std::pair before(facts.flags, facts.kinds);
    observe(facts, cell, row.key.has_value());
    has_changed = has_changed || before != std::pair(facts.flags, facts.kinds);
  }
  if (has_changed) settle_rivals();
}

void Survey::merge(const Survey& other) {
  for (const auto& [column, theirs] : other.columns_) {
    ColumnFacts& facts = facts_for(column);
    facts.flags |= theirs.flags;
    facts.kinds |= theirs.kinds;
    for (const auto& [suggested, extension] : theirs.extensions)
      keep_least(facts, suggested, extension);
  }
  for (const auto& [role, columns] : other.rivals_)
    rivals_[role].insert(columns.begin(), columns.end());
  settle_rivals();
}

/// Returns whether it found new ones.
bool Survey::note_rivals(const Row& row) {
  if (std::ranges::equal(row.cells, last_names_, {}, &Cell::column_name)) return false;
  last_names_.clear();
  std::map<std::string, const std::string*> first_by_role;
  bool found = false;
  for (const Cell& cell : row.cells) {
    last_names_.push_back(cell.column_name());
    if (!cell.column.empty()) continue;
    const std::string name = clean_name(cell.name);
    const auto [first, is_new] = first_by_role.emplace(
        role_of(std::string_view(name).substr(0, name.find('.'))), &cell.name);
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
           const ColumnFacts& facts = column.second;
           if (facts.kinds != bit_of(Kind::bytes)) return facts.kinds == 0;
           if (has(facts, ColumnFacts::odd_path)) return true;
           if (has(facts, ColumnFacts::keyed)) return false;
           const bool is_named = role_of(facts.stem) == "image" || image_format_of(facts.stem);
           return !has(facts, ColumnFacts::binary) ||
                  (!is_named && !has(facts, ColumnFacts::no_image));
         });
}

void Survey::name_fields(Row& row) const {
  std::vector<Cell> fields;
  fields.reserve(row.cells.size());
  const FieldMaker maker{fields, row.key.has_value()};
  for (Cell& cell : row.cells) {
    if (const auto known = columns_.find(cell.column_name()); known != columns_.end()) {
      maker.add(std::move(cell), known->second);
    } else {
      ColumnFacts alone{.stem = clean_name(cell.column_name())};
      observe(alone, cell, maker.is_keyed);
      maker.add(std::move(cell), alone);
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
  throw UnsupportedRow(fmt::format(
      "its columns {} and {} would both be the field {}; write it anew with one of them renamed",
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
    if (std::popcount(facts.kinds) > 1 && common_kind(facts)) fields[column] = usual_field(facts);
  }
  return fields;
}

}  // namespace shard::row
