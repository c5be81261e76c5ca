// Parses a class list of one class on each line, with its comments, header and ids.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "formats/table/class_names.h"
#include "formats/table/layout.h"

namespace shard {
namespace {

using ClassEntries = std::vector<ClassEntry>;

/// Column names as normalized_name() gives them, the likeliest first.
constexpr auto id_headers =
    std::to_array<std::string_view>({"id", "classid", "labelid", "categoryid", "index", "idx",
                                     "classindex", "number", "label", "class", "category"});
constexpr auto name_headers = std::to_array<std::string_view>(
    {"name", "classname", "displayname", "labelname", "categoryname", "names", "classnames",
     "class", "classes", "label", "labels", "category", "categories"});

bool is_header_word(std::string_view word) {
  const std::string plain = normalized_name(word);
  return is_one_of(plain, id_headers) || is_one_of(plain, name_headers);
}

std::string quoted_line(std::string_view line) { return fmt::format("'{}'", clipped(line, 60)); }

/// `#` alone and `#hashtag` may be classes, so a comment has a space after its marks.
void remove_comments(std::vector<std::string>& lines, ParsedClasses& parsed) {
  const auto is_comment = [](std::string_view line) {
    const std::size_t text = line.find_first_not_of('#');
    return text > 0 && text != std::string_view::npos && (line[text] == ' ' || line[text] == '\t');
  };
  const auto first = std::ranges::find_if(lines, is_comment);
  if (first == lines.end()) return;
  parsed.notes.push_back(fmt::format("lines such as {} are comments", quoted_line(*first)));
  std::erase_if(lines, [&](std::string_view line) {
    return is_comment(line) || line.find_first_not_of("#-=") == std::string_view::npos;
  });
}

std::size_t count_names(const ClassEntries& entries) {
  std::set<std::string_view> names;
  for (const ClassEntry& entry : entries) names.insert(entry.name);
  return names.size();
}

/// Names too may begin or end with a number, as `7 up` and `Boeing 707` do. So unless `is_likely`,
/// ids must start at 0 or 1, and the rest of the lines must tell the classes apart.
bool are_ids(const ClassEntries& entries, bool is_likely) {
  std::set<std::uint64_t> ids;
  for (const ClassEntry& entry : entries) {
    if (!entry.id || entry.name.empty() || !ids.insert(*entry.id).second) return false;
  }
  if (ids.empty() || *ids.rbegin() >= ids.size() + max_unused_classes) return false;
  if (is_likely) return true;
  const std::size_t names = count_names(entries);
  const bool has_gaps = *ids.rbegin() - *ids.begin() >= ids.size();
  return *ids.begin() <= 1 && (has_gaps ? names == ids.size() : 2 * names > ids.size());
}

/// Lines such as `0,cat`, `0: cat` or `cat 0`. Empty if they are not all of one such form.
ClassEntries split_at_ids(std::span<const std::string> lines) {
  for (const bool id_first : {true, false}) {
    for (const std::string_view separator : {"\t", ",", ";", "|", ": ", " = ", ". ", " ", ":"}) {
      ClassEntries entries;
      for (const std::string_view line : lines) {
        const std::size_t at = id_first ? line.find(separator) : line.rfind(separator);
        if (at == std::string_view::npos) break;
        const std::string_view left = csv::unquoted(line.substr(0, at));
        const std::string_view right = csv::unquoted(line.substr(at + separator.size()));
        const auto id = parse_unsigned(id_first ? left : right);
        if (!id) break;
        entries.push_back({std::string(id_first ? right : left), id, std::string(line)});
      }
      const bool is_likely = id_first && separator.find_first_of(" :") == std::string_view::npos;
      if (entries.size() == lines.size() && are_ids(entries, is_likely)) return entries;
    }
  }
  return {};
}

/// A table whose header names the column of names, and perhaps that of ids. Empty if it is none.
ClassEntries split_by_header(std::span<const std::string> lines, char separator) try {
  const csv::Dialect dialect{.separator = separator, .padded = true, .min_gap = 1};
  std::vector<csv::CsvRecord> rows;
  for (const std::string& line : lines) {
    csv::parse_record(line, true, dialect, rows.emplace_back());
    if (rows.back().size() != rows[0].size() || rows[0].size() < 2) return {};
  }
  const std::span body = std::span(rows).subspan(1);
  const auto find_column = [&](std::span<const std::string_view> headers, bool of_numbers) {
    for (const std::string_view header : headers) {
      const auto column = static_cast<std::size_t>(
          std::ranges::find(rows[0], header, normalized_name) - rows[0].begin());
      const auto has_number = [&](const csv::CsvRecord& row) {
        return parse_unsigned(csv::trimmed(row[column])).has_value();
      };
      if (column < rows[0].size() && std::ranges::all_of(body, has_number) == of_numbers)
        return std::optional(column);
    }
    return std::optional<std::size_t>();
  };
  const auto names = find_column(name_headers, false);
  const auto ids = find_column(id_headers, true);
  // `first class` over `second class` is no header.
  if (!names || (!ids && separator == ' ')) return {};
  ClassEntries entries;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    entries.push_back({std::string(csv::trimmed(rows[row][*names])),
                       ids ? parse_unsigned(csv::trimmed(rows[row][*ids])) : std::nullopt,
                       lines[row]});
  }
  return !ids || are_ids(entries, true) ? entries : ClassEntries();
} catch (const FormatError&) {
  return {};  // an open quote
}

/// The entries below the first line. Empty if that line is no header.
ClassEntries split_below_header(std::span<const std::string> lines) {
  for (const char separator : {'\t', ',', ';', '|', ' '}) {
    if (ClassEntries entries = split_by_header(lines, separator); !entries.empty()) return entries;
  }
  const std::string_view first = lines[0];
  const bool may_be_header = first.find_first_of("\t,;|") != std::string_view::npos ||
                             first.starts_with('#') || is_header_word(first) ||
                             is_header_word(first.substr(0, first.find(' '))) ||
                             is_header_word(first.substr(first.rfind(' ') + 1));
  return may_be_header && !is_ascii_digit(first[0]) ? split_at_ids(lines.subspan(1))
                                                    : ClassEntries();
}

void note_doubts(std::span<const std::string> lines, ParsedClasses& parsed) {
  const auto has_mark = [](std::string_view line) { return line.size() > 1 && line[0] == '#'; };
  const auto has_number = [](std::string_view line) {
    const std::size_t end = line.find_first_of(" \t,;|:");
    return end != std::string_view::npos && parse_unsigned(line.substr(0, end));
  };
  if (is_header_word(lines[0]) && lines.size() > 1) {
    parsed.doubts.push_back(
        fmt::format("{} is class 0; if it is a header, remove it", quoted_line(lines[0])));
  }
  if (const auto marked = std::ranges::find_if(lines, has_mark);
      marked != lines.end() && !std::ranges::all_of(lines, has_mark)) {
    parsed.doubts.push_back(fmt::format("{} is a class; if it is a comment, put a space after #",
                                        quoted_line(*marked)));
  }
  if (2 * std::ranges::count_if(lines, has_number) > std::ssize(lines)) {
    parsed.notes.push_back(
        fmt::format("lines such as {} are whole names; for ids, begin every line with a number of "
                    "its own and a comma",
                    quoted_line(*std::ranges::find_if(lines, has_number))));
  }
}

}  // namespace

ParsedClasses parse_class_lines(std::vector<std::string> lines, bool is_table) {
  ParsedClasses parsed;
  remove_comments(lines, parsed);
  if (lines.empty()) return parsed;
  parsed.entries = split_at_ids(lines);
  if (parsed.entries.empty() && lines.size() > 1) {
    parsed.entries = split_below_header(lines);
    if (!parsed.entries.empty() || (is_table && is_header_word(lines[0]))) {
      parsed.notes.push_back(fmt::format("{} is a header", quoted_line(lines[0])));
      lines.erase(lines.begin());
    }
  }
  if (!parsed.entries.empty()) return parsed;
  note_doubts(lines, parsed);
  parsed.entries.reserve(lines.size());
  for (const std::string& line : lines) {
    if (const std::string_view name = csv::unquoted(line); !name.empty())
      parsed.entries.push_back({std::string(name)});
  }
  return parsed;
}

std::vector<std::string> names_by_number(std::span<const ClassEntry> entries) {
  std::vector<std::string> names;
  for (const ClassEntry& entry : entries) {
    const std::uint64_t number = entry.id.value_or(names.size());
    if (number >= names.size()) names.resize(number + 1);
    names[number] = entry.name;
  }
  for (std::size_t number = 0; number < names.size(); ++number) {
    if (names[number].empty()) names[number] = fmt::format("(unused {})", number);
  }
  return names;
}

bool is_unused_class(std::string_view name, std::uint64_t number) {
  return name.starts_with('(') && name == fmt::format("(unused {})", number);
}

}  // namespace shard
