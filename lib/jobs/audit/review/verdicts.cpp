#include "jobs/audit/review/verdicts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "source/table/path_matcher.h"
#include "source/table/table.h"

namespace shard::audit {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view formula_starts = "=+-@\t\r'";

std::string as_cell(std::string_view text) {
  std::string cell = !text.empty() && formula_starts.find(text[0]) != std::string::npos ? "'" : "";
  for (const char c : printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\" ") == std::string::npos ? cell : '"' + cell + '"';
}

/// The form in which a cell and a sample's name are compared.
std::string spelling(std::string_view name) { return printable(table::tidy_cell(name)); }

std::string key_in(std::string_view cell) {
  const bool is_guarded =
      cell.size() > 1 && cell[0] == '\'' && formula_starts.find(cell[1]) != std::string::npos;
  return spelling(cell.substr(is_guarded ? 1 : 0));
}

/// Reads a table's rows, each as a key and whether its sample is right.
class VerdictTable {
 public:
  VerdictTable(Job& job, const Path& file, FindingLog& findings)
      : job_(job),
        table_(table::open_table(FileRange::open(job, file, temporary_folder()),
                                 {job, temporary_folder(), findings}, {.names = {"verdict"}})) {}

  void read(const std::function<void(std::string, bool)>& visit) const {
    table_->read(job_, [&](const table::Row& row) {
      if (!row.fault.empty()) refuse(row, row.fault);
      const std::string& key =
          cell(row, {"key", "__key__", "path", "file_name", "filename", "file"}, 0);
      const std::string word =
          csv::plain_name(cell(row, {"verdict", "correct", "ok", "accepted"}, 1));
      if (!word.empty() && word != "null") visit(key_in(key), is_right(row, word));
      return true;
    });
  }

 private:
  [[noreturn]] void refuse(const table::Row& row, std::string_view why) const {
    throw Error(ErrorKind::usage, {.path = table_->name()},
                fmt::format("{} {}: {}", table_->unit(), grouped(row.number), why));
  }

  /// By name, or else by its place among two that have none.
  [[nodiscard]] const std::string& cell(const table::Row& row, Words names,
                                        std::size_t place) const {
    for (const std::string_view name : names) {
      for (const table::Cell& cell : row.cells) {
        if (csv::plain_name(cell.name) == name) return cell.text;
      }
    }
    const bool is_bare =
        row.cells.size() == 2 && (!table_->has_header() || row.cells[1].name == "label");
    if (is_bare) return row.cells[place].text;
    refuse(row, fmt::format("it has no column '{}'; a table of verdicts has 'key' and 'verdict'",
                            *names.begin()));
  }

  [[nodiscard]] bool is_right(const table::Row& row, std::string_view word) const {
    word = as_integer(word).value_or(word);
    if (is_one_of(word, Words{"ok", "accept", "accepted", "approve", "approved", "correct", "good",
                              "pass", "passed", "right", "yes", "y", "true", "1"}))
      return true;
    if (is_one_of(word, Words{"error", "reject", "rejected", "incorrect", "bad", "fail", "failed",
                              "wrong", "no", "n", "false", "0"}))
      return false;
    refuse(row, fmt::format("the verdict '{}' is not known; write ok or error, or leave it empty",
                            clipped(word, 40)));
  }

  const Job& job_;
  std::unique_ptr<table::Table> table_;
};

}  // namespace

std::string review_line(std::string_view key, std::string_view by, std::string_view group) {
  return fmt::format("{},{},{},", as_cell(key), as_cell(by), as_cell(group));
}

void require_no_verdicts_in(const Path& list) {
  const std::string text = read_file(list, std::uint64_t{1} << 30).value_or("");
  bool is_blank = text.empty() || text.starts_with(std::string(review_header) + '\n');
  for (std::size_t end = text.find('\n', review_header.size() + 1); end != std::string::npos;
       end = text.find('\n', end + 1)) {
    is_blank = is_blank && text[end - 1] == ',';
  }
  if (is_blank && (text.empty() || text.ends_with('\n'))) return;
  throw Error(ErrorKind::usage, {.path = list},
              "it may hold verdicts, so a new list will not replace it; name another");
}

Verdicts::Verdicts(Job& job, Path file, FindingLog& findings) : file_(std::move(file)) {
  if (file_.empty()) return;
  std::uint64_t bytes = 0;
  VerdictTable(job, file_, findings).read([&](std::string key, bool is_right) {
    bytes += key.size() + 100;
    if (bytes > job.memory_for(memory_share::verdicts)) {
      throw Error(ErrorKind::usage, {.path = file_},
                  "so many verdicts do not fit in memory; raise --memory");
    }
    Entry& entry = entries_[std::move(key)];
    entry.is_right = entry.is_right && is_right;
  });
}

std::optional<bool> Verdicts::of(const SampleRecord& record) {
  if (entries_.empty()) return std::nullopt;
  std::vector<std::string> names = record.aliases;
  names.push_back(record.name);
  std::optional<bool> is_right;
  for (const std::string& name : names) {
    const auto found = name.empty() ? entries_.end() : entries_.find(spelling(name));
    if (found == entries_.end()) continue;
    found->second.is_used = true;
    is_right = is_right.value_or(true) && found->second.is_right;
  }
  return is_right;
}

void Verdicts::report(FindingLog& findings, bool saw_all) const {
  if (file_.empty()) return;
  std::vector<std::string> unused;
  bool has_right = false;
  for (const auto& [key, entry] : entries_) {
    if (!entry.is_used && saw_all) unused.push_back(key);
    has_right = has_right || entry.is_right;
  }
  std::ranges::sort(unused);
  if (!unused.empty()) {
    findings.add(Severity::warning, "unused_verdicts", {.path = file_},
                 fmt::format("no sample has the key or path of {}: {}",
                             counted(unused.size(), "verdict"), listed(unused)));
  }
  if (!has_right) {
    findings.add(Severity::warning, "lopsided_verdicts", {.path = file_},
                 entries_.empty()
                     ? "no verdict in it is filled in"
                     : "it accepts no sample. Rates take the reviewed ones for a random "
                       "draw, so list those that were right too");
  }
}

}  // namespace shard::audit
