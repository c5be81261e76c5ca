// Reads and validates the list of class names that --classes names.
#include "source/table/class_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/json/inspect.h"
#include "formats/table/csv.h"
#include "source/table/table.h"
#include "source/table/table_file.h"

namespace shard::table {
namespace {

constexpr std::size_t max_class_line_bytes = 4096;
constexpr std::size_t max_class_json_bytes = 256 << 20;
constexpr std::size_t max_class_yaml_bytes = 16 << 20;

void require_few_classes(const FileRange& text, std::size_t count) {
  if (count > max_classes)
    refuse_text(text, message("the class list has more than {} classes, which is the limit",
                              with_commas(max_classes)));
}

std::string read_all(const FileRange& text, std::size_t max_bytes) {
  if (text.size > max_bytes) {
    refuse_text(text, message("the class list is larger than the limit of {} MiB for this format. "
                              "Use a text file with one class name per line",
                              max_bytes >> 20));
  }
  return text.read(0, text.size);
}

/// Whether the text begins like JSON or a Python literal. `[UNK]` and `{` are classes.
bool begins_with_literal(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || (start[first] != '[' && start[first] != '{')) return false;
  const std::size_t second = start.find_first_not_of(" \t\r\n{", first + 1);
  return second != std::string_view::npos &&
         (start[second] == '"' || start[second] == '\'' ||
          (start[first] == '{' && is_ascii_digit(start[second])));
}

ParsedClasses parse_classes(const Job& job, const FileRange& text, std::string_view extension) try {
  const std::string start = '\n' + text.read(0, 64 << 10);
  if (text.size == 0) return {};
  const bool is_literal = begins_with_literal(start);
  if (extension == ".json" || is_literal) {
    const std::string whole = read_all(text, max_class_json_bytes);
    if (json::is_valid(whole)) return parse_class_json(whole);
    if (extension == ".json") {  // for the position of the syntax error
      read_json(job, text, json::JsonShape::container, [](json::JsonRecord&) { return true; });
      return parse_class_json(whole);
    }
  }
  // Python's lists and dictionaries are YAML too.
  if (extension == ".yaml" || extension == ".yml" || is_literal ||
      start.find("\nnames:") != std::string::npos) {
    return parse_class_yaml(read_all(text, max_class_yaml_bytes));
  }
  if (extension == ".pbtxt" || start.find("\nitem {") != std::string::npos ||
      start.find("\nitem{") != std::string::npos) {
    throw_usage_error(text.name,
                      "TensorFlow label maps are not supported. Use a text file with one id and "
                      "class name per line, such as '1,cat'");
  }
  std::vector<std::string> lines;
  for_each_line(job, text, "\r\n", max_class_line_bytes, [&](std::string_view line) {
    if (line = csv::trimmed(line); !line.empty()) lines.emplace_back(line);
    require_few_classes(text, lines.size());
  });
  return parse_class_lines(std::move(lines), extension == ".csv" || extension == ".tsv");
} catch (const FormatError& error) {
  refuse_text(text, error.what());
}

/// ImageNet has two classes named `crane`. Their ids, or else their lines, tell them apart.
void make_names_distinct(const FileRange& text, std::vector<ClassEntry>& entries) {
  std::set<std::string> repeated;
  const auto find_repeated = [&] {
    repeated.clear();
    std::set<std::string_view> seen;
    for (const ClassEntry& entry : entries) {
      if (!seen.insert(entry.name).second) repeated.insert(entry.name);
    }
    return !repeated.empty();
  };
  if (!find_repeated()) return;
  for (ClassEntry& entry : entries) {
    if (!repeated.contains(entry.name)) continue;
    if (entry.id) {
      entry.name = fmt::format("{} ({})", entry.name, *entry.id);
    } else if (!entry.line.empty()) {
      entry.name = entry.line;
    }
  }
  if (find_repeated()) {
    refuse_text(text,
                message("the class list contains '{}' twice. Give each class a different name",
                        *repeated.begin()));
  }
}

std::string describe_ids(const std::vector<ClassEntry>& entries) {
  const ClassEntry& first = entries[0];
  const std::uint64_t last = std::ranges::max_element(entries, {}, &ClassEntry::id)->id.value_or(0);
  const std::uint64_t unused = last + 1 - entries.size();
  return fmt::format("the class list gives each class an id (for example, {} for '{}')",
                     first.id.value_or(0), first.name) +
         (unused == 0 ? ""
                      : fmt::format(". These ids are kept, so {} of the numbers 0 to {} {} unused",
                                    with_commas(unused), last, unused == 1 ? "is" : "are"));
}

}  // namespace

std::vector<ClassEntry> read_class_entries(const Path& path, const TextContext& context) {
  return read_class_entries(FileRange::open(context.job, path, context.scratch_folder), context);
}

std::vector<ClassEntry> read_class_entries(FileRange stored, const TextContext& context) {
  const TableFile file = unpack_text(std::move(stored), context);
  const FileRange& text = file.bytes;
  auto [entries, notes, doubts] = parse_classes(context.job, text, file.extension);
  if (entries.empty())
    refuse_text(text, "the class list contains no class names. Write one name per line");
  require_few_classes(text, entries.size());
  for (ClassEntry& entry : entries) {
    entry.name = to_nfc(entry.name);
    entry.line = to_nfc(entry.line);
  }
  make_names_distinct(text, entries);

  if (entries[0].id) notes.push_back(describe_ids(entries));
  // Each note is a sentence.
  for (std::size_t i = 1; i < notes.size(); ++i) notes[i][0] = ascii_upper(notes[i])[0];
  if (!notes.empty())
    context.findings.add(Severity::note, "class_list", {.path = text.name}, joined(notes, ". "));
  for (std::string& doubt : doubts)
    context.findings.add(Severity::warning, "class_list", {.path = text.name}, std::move(doubt));
  return std::move(entries);
}

std::vector<std::string> read_class_file(const Path& path, const TextContext& context) {
  return names_by_number(read_class_entries(path, context));
}

}  // namespace shard::table
