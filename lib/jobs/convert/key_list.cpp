// Reads a list of keys, and undoes what spreadsheets and shells add to its lines.
#include "jobs/convert/key_list.h"

#include "base/message.h"
#include "formats/common/text.h"
#include "formats/table/csv.h"
#include "source/files/text_file.h"

namespace shard {
namespace {

/// Removes what a spreadsheet or a shell has added: spaces, empty cells, quotes, and `./`.
std::string tidied(std::string_view line) {
  line = csv::trimmed(line.substr(0, line.find_last_not_of(" \t,;") + 1));
  std::string text(line);
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) {
    text = line.substr(1, line.size() - 2);
    for (auto at = text.find("\"\""); at != std::string::npos; at = text.find("\"\"", at + 1))
      text.erase(at, 1);
  }
  std::ranges::replace(text, '\\', '/');
  return text.substr(text.starts_with("./") ? 2 : 0);
}

}  // namespace

KeyList::KeyList(Job& job, const Path& file) : file_(file) {
  constexpr std::size_t max_line_bytes = 1 << 20;
  constexpr std::size_t overhead_bytes = 200;
  if (file.empty()) return;
  FindingLog ignored;
  const FileRange text = decode_text(FileRange::open(job, file, temporary_folder()),
                                     {job, temporary_folder(), ignored}, TextKind::file_names);
  std::uint64_t bytes = 0;
  for_each_line(
      job, text, std::string_view("\r\n\0", 3), max_line_bytes, [&](std::string_view line) {
        bytes += overhead_bytes + (4 * line.size());
        if (bytes > job.memory_for(memory_share::key_list)) {
          throw_usage_error(
              text.name,
              message("this list is too long to fit in memory. Raise <memory>, or split the list"));
        }
        add(line);
      });
  if (lines_.empty())
    throw_usage_error(text.name, "this list is empty. Put one key or source path on each line");
}

void KeyList::add(std::string_view text) {
  const std::string tidy = to_nfc(tidied(text));
  if (tidy.empty()) return;
  KeyLine& line = lines_.emplace_back(std::string(text));
  by_spelling_.emplace(tidy, &line);
  if (text != tidy || !std::ranges::all_of(text, is_ascii)) ambiguous_.emplace(line.text, &line);
  if (std::string exact = to_nfc(text); exact != tidy)
    by_spelling_.emplace(std::move(exact), &line);
}

void KeyList::claim(std::string_view name) {
  const auto [first, end] = ambiguous_.equal_range(name);
  for (auto match = first; match != end; ++match) match->second->is_claimed = true;
}

bool KeyList::matches(std::string_view name) {
  // Other people's tars often have `./` before every name.
  const auto [first, end] =
      by_spelling_.equal_range(to_nfc(name.substr(name.starts_with("./") ? 2 : 0)));
  // A name with a line break is listed as the terminal shows it.
  if (first == end && name.find_first_of("\r\n") != std::string_view::npos)
    return matches(printable(name));
  bool is_listed = false;
  for (auto match = first; match != end; ++match) {
    KeyLine& line = *match->second;
    if (line.is_claimed && line.text != name) continue;
    line.is_found = true;
    is_listed = true;
  }
  return is_listed;
}

Error KeyList::nothing_matches(const Path& dataset) const {
  return {
      ErrorKind::data,
      {.path = file_},
      fmt::format("nothing was changed because no line of this list (first: '{}') matches a key "
                  "or source path in {}. Run `shardpack ls --long` to see the exact keys and paths",
                  lines_.front().text, dataset.native())};
}

void KeyList::report_not_found(FindingLog& findings) const {
  for (const std::string& line : not_found()) {
    findings.add(Severity::warning, "unknown_key", {.path = file_, .key = line},
                 "no sample has this key or source path");
  }
}

std::vector<std::string> KeyList::not_found() const {
  std::vector<std::string> lines;
  for (const KeyLine& line : lines_) {
    if (!line.is_found) lines.push_back(line.text);
  }
  return lines;
}

}  // namespace shard
