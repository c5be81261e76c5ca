// Implements Table for delimited text, sheets, JSON and Parquet, and detects which one a file is.
#include "source/table/table.h"

#include <algorithm>
#include <istream>
#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/json/inspect.h"
#include "formats/labels/annotations.h"
#include "formats/table/corpus_layout.h"
#include "parquet/component.h"
#include "source/table/table_file.h"

namespace shard::table {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;

/// Keys under which exports keep their list of rows.
constexpr auto wrapper_keys = std::to_array<std::string_view>(
    {"data", "rows", "records", "items", "samples", "images", "annotations", "files", "labels"});

/// Reads a range from its start, for a parser of streams. Its calls throw Error.
class RangeBuffer final : public std::streambuf {
 public:
  RangeBuffer(const Job& job, const FileRange& range) : job_(job), range_(range) {}

 private:
  int_type underflow() override {
    job_.checkpoint();
    chunk_ = range_.read(offset_, 256 << 10);
    offset_ += chunk_.size();
    setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
    return chunk_.empty() ? traits_type::eof() : traits_type::to_int_type(chunk_[0]);
  }

  const Job& job_;
  const FileRange& range_;
  std::uint64_t offset_ = 0;
  std::string chunk_;
};

class DelimitedTable final : public Table {
 public:
  DelimitedTable(TableFile file, csv::Hints hints)
      : Table(std::move(file.bytes)), is_sheet_(file.is_sheet), is_corpus_(hints.is_corpus) {
    if (is_sheet_) {
      hints.separator = ',';
      hints.quotes = true;
    } else if (is_corpus_ && file.extension == ".tsv") {
      hints.separator = hints.separator.value_or('\t');
    }
    const std::string start = text().read(0, chunk_bytes);
    try {
      const auto sniff = is_corpus_ ? csv::sniff_corpus_layout : csv::sniff_layout;
      layout_ = sniff(start, start.size() == text().size, hints);
    } catch (const FormatError& error) {
      refuse_text(text(), error.what());
    }
    if (is_sheet_) layout_.lead.lines = count_records(start.substr(0, layout_.lead.bytes));
  }

  [[nodiscard]] bool has_header() const override { return layout_.has_header; }
  [[nodiscard]] const csv::TableLayout* layout() const override { return &layout_; }
  [[nodiscard]] const char* unit() const override { return is_sheet_ ? "row" : "line"; }

  void read(const Job& job, const RowVisitor& visit) const override {
    TableRow row{.number = layout_.lead.lines + 1};
    for (const std::string& name : layout_.names) row.cells.push_back({name});
    csv::CsvRecord record;
    std::size_t wanted = chunk_bytes;
    for (std::uint64_t at = layout_.lead.bytes; at < text().size;) {
      job.checkpoint();
      const std::string chunk = text().read(at, wanted);
      std::string_view rest = chunk;
      while (!rest.empty()) {
        const auto parsed = parse(rest, at + chunk.size() == text().size, row.number, record);
        if (!parsed) break;
        if (fill(row, record) && !visit(row)) return;
        row.number += is_sheet_ ? 1 : parsed->lines;
        rest.remove_prefix(parsed->bytes);
      }
      at += chunk.size() - rest.size();
      wanted = std::clamp<std::size_t>(2 * rest.size(), chunk_bytes, max_row_bytes);
      if (rest.size() >= max_row_bytes) {
        refuse_text(text(), message("the row that starts on line {} is larger than the limit of {} "
                                    "MiB. Check that line for a quote that is never closed",
                                    with_commas(row.number), max_row_bytes >> 20));
      }
    }
  }

 private:
  [[nodiscard]] std::size_t count_records(std::string_view lines) const {
    std::size_t count = 0;
    for (csv::CsvRecord record; !lines.empty(); ++count)
      lines.remove_prefix(csv::parse_record(lines, true, layout_.dialect, record)->bytes);
    return count;
  }

  std::optional<csv::ParsedExtent> parse(std::string_view rest, bool is_all, std::uint64_t line,
                                         csv::CsvRecord& record) const {
    try {
      csv::Dialect dialect = layout_.dialect;
      const auto parsed = csv::parse_record(rest, is_all, dialect, record);
      if (!parsed || parsed->lines == 1 || is_sheet_) return parsed;
      const auto are_rows = is_corpus_ ? csv::has_joined_rows : csv::has_swallowed_rows;
      if (!are_rows(rest.substr(0, parsed->bytes), dialect, layout_.names.size())) return parsed;
      dialect.quotes = false;
      return csv::parse_record(rest, is_all, dialect, record);
    } catch (const FormatError& error) {
      refuse_text(text(),
                  message("line {}: {}. Fix that line, or pass <quotes text> to treat quotes as "
                          "ordinary text. If the file is truncated, copy it again",
                          with_commas(line), error.what()));
    }
  }

  static bool is_blank(const std::string& cell) { return csv::trimmed(cell).empty(); }

  /// False for a blank row, a rule, and a repeated header, as in concatenated tables. In a corpus,
  /// a lone `---` or `text` is a text like any other.
  [[nodiscard]] bool is_data(const csv::CsvRecord& record) const {
    if (is_corpus_ && record.size() == 1) return !is_blank(record[0]);
    if (is_corpus_ && std::ranges::any_of(record, is_blank)) return true;
    return !csv::is_filler(record) && !(layout_.has_header && record == layout_.names);
  }

  /// Returns false for a record that is not data.
  bool fill(TableRow& row, csv::CsvRecord& record) const {
    if (!is_data(record)) return false;
    row.is_short = !is_sheet_ && record.size() < row.cells.size();
    record.resize(std::max(record.size(), row.cells.size()));
    row.fault.clear();
    if (!std::all_of(record.begin() + std::ssize(row.cells), record.end(), is_blank)) {
      row.fault = is_sheet_ ? "the row has a value to the right of the last column. Give that "
                              "column a name in the header, or delete the value"
                            : "the row has more cells than the table has columns. Put double "
                              "quotes around cells that contain the separator";
    }
    if (row.is_short && layout_.dialect.min_gap > 0)
      row.fault =
          "the row has too few cells, and with spaces as separators it is unclear which cell is "
          "missing. Write \"\" for an empty cell";
    for (std::size_t i = 0; i < row.cells.size(); ++i) row.cells[i].text.swap(record[i]);
    return true;
  }

  bool is_sheet_;
  bool is_corpus_;
  csv::TableLayout layout_;
};

class JsonTable final : public Table {
 public:
  JsonTable(const Job& job, FileRange file, std::string_view start,
            std::span<const std::string> known_columns)
      : Table(std::move(file)) {
    if (json::is_sequence(start)) {
      shape_ = json::JsonShape::sequence;
    } else if (start.starts_with('{')) {
      detect_object_shape(job, known_columns);
    }
  }

  /// For JSON Lines, or one list.
  JsonTable(FileRange rows, json::JsonShape shape) : Table(std::move(rows)), shape_(shape) {}

  void read(const Job& job, const RowVisitor& visit) const override {
    TableRow row;
    read_json(job, text(), shape_, [&](json::JsonRecord& record) {
      if (shape_ == json::JsonShape::sections && record.section != section_) {
        if (!is_one_of(record.section, wrapper_keys)) return true;
        refuse_text(text(), message("this file contains two lists, '{}' and '{}', but a table must "
                                    "be a single list. If this is a COCO file, pass it with <coco>",
                                    section_, record.section));
      }
      ++row.number;
      row.cells.swap(record.members);
      if (is_keyed_by_path_) row.cells.insert(row.cells.begin(), {"path", record.section});
      return visit(row);
    });
  }

 private:
  /// One object may hold a list of rows, or be one row, or have a row for each of its keys.
  void detect_object_shape(const Job& job, std::span<const std::string> known_columns) {
    std::set<std::string> lists_of_files;  // up to two
    read_json(job, text(), json::JsonShape::sections, [&](const json::JsonRecord& record) {
      if (lists_of_files.size() < 2 && !csv::looks_like_path(record.section) &&
          std::ranges::any_of(record.members, csv::is_path_name, &TableCell::name))
        lists_of_files.insert(record.section);
      const bool is_bare_value = record.members.size() == 1 && record.members[0].name == "label";
      if (!is_bare_value && is_one_of(record.section, wrapper_keys)) section_ = record.section;
      return section_.empty();
    });
    bool is_row = false;
    if (section_.empty()) {
      read_json(job, text(), json::JsonShape::container, [&](const json::JsonRecord& record) {
        is_row = csv::path_name_rank(record.section) || is_one_of(record.section, known_columns);
        return !is_row && !csv::looks_like_path(record.section);
      });
    }
    if (section_.empty() && !is_row && lists_of_files.size() == 1)
      section_ = *lists_of_files.begin();
    shape_ = !section_.empty() ? json::JsonShape::sections
             : is_row          ? json::JsonShape::sequence
                               : json::JsonShape::container;
    is_keyed_by_path_ = shape_ == json::JsonShape::container;
  }

  json::JsonShape shape_ = json::JsonShape::container;
  std::string section_;
  bool is_keyed_by_path_ = false;
};

class LabelStudioTable final : public Table {
 public:
  explicit LabelStudioTable(std::unique_ptr<Table> tasks)
      : Table({.name = tasks->name()}), tasks_(std::move(tasks)) {}

  [[nodiscard]] const char* unit() const override { return tasks_->unit(); }

  void read(const Job& job, const RowVisitor& visit) const override {
    tasks_->read(job, [&](TableRow row) {
      labels::flatten_label_studio_row(row.cells);
      return visit(row);
    });
  }

 private:
  std::unique_ptr<Table> tasks_;
};

FileRange as_json_lines(const FileRange& parquet, const TextContext& context) try {
  const bool is_member = parquet.size != parquet.file->size();
  const FileRange whole = is_member ? copy_to_scratch(parquet, context) : parquet;
  const auto reader = parquet::open_rows(*whole.file);
  File lines = File::temporary(context.scratch_folder);
  std::uint64_t size = 0;
  for (std::string text; reader->read_lines(text); text.clear()) {
    context.job.checkpoint();
    lines.write(size, as_bytes(text));
    size += text.size();
  }
  return FileRange::of(std::move(lines), parquet.name);
} catch (const FormatError& error) {
  refuse_text(parquet,
              message("this Parquet file cannot be read as a table: {}. If the file is damaged, "
                      "restore it. If it contains the samples themselves, use `shardpack convert`. "
                      "Otherwise write a copy without the columns that cannot be read",
                      error.what()));
}

/// A title such as `[draft]` and a name such as `{1}.jpg` begin with a bracket too.
bool is_json(std::string_view start) {
  const std::size_t second = start.find_first_not_of(" \t\r\n", 1);
  if (second == std::string_view::npos) return false;
  return (start[0] == '{' &&
          std::string_view("\"}'").find(start[second]) != std::string_view::npos) ||
         (start[0] == '[' &&
          std::string_view("{[\"]").find(start[second]) != std::string_view::npos);
}

/// No key of a corpus's row has a special meaning, so an object is never searched for a list.
json::JsonShape shape_of_corpus(const TableFile& file, std::string_view start) {
  if (json::is_sequence(start)) return json::JsonShape::sequence;
  if (start.starts_with('[')) return json::JsonShape::container;
  const bool is_in_series = file.bytes.name.filename().native().find("-of-") != std::string::npos;
  if (file.extension == ".json" && !is_in_series) {
    throw_usage_error(file.bytes.name,
                      "this file does not begin like a list of rows. Write the rows as JSON Lines, "
                      "in a file named .jsonl. To store each file as one sample, use "
                      "`shardpack pack`");
  }
  return json::JsonShape::sequence;
}

std::unique_ptr<Table> open_rows(TableFile file, const TextContext& context,
                                 const csv::Hints& hints) {
  if (file.is_sheet) return std::make_unique<DelimitedTable>(std::move(file), hints);
  FileRange& bytes = file.bytes;
  if (bytes.size > 8 && bytes.read(0, 4) == "PAR1" &&
      (bytes.read(bytes.size - 4, 4) == "PAR1" || file.extension == ".parquet")) {
    return std::make_unique<JsonTable>(as_json_lines(bytes, context), json::JsonShape::sequence);
  }
  bytes = decode_text(std::move(bytes), context);
  std::string start = bytes.read(0, 4 * chunk_bytes);
  start.erase(0, start.find_first_not_of(" \t\r\n"));
  if (hints.is_corpus && start.empty())
    return std::make_unique<JsonTable>(bytes, json::JsonShape::sequence);
  if (!is_json(start) && file.extension != ".json" && file.extension != ".jsonl")
    return std::make_unique<DelimitedTable>(std::move(file), hints);
  if (hints.is_corpus) return std::make_unique<JsonTable>(bytes, shape_of_corpus(file, start));
  return std::make_unique<JsonTable>(context.job, bytes, start, hints.names);
}

/// In JSON Lines, the line after a number of records. Nothing if records span several lines.
std::optional<std::uint64_t> line_after_records(const Job& job, const FileRange& text,
                                                std::uint64_t records) {
  RangeBuffer buffer(job, text);
  std::istream stream(&buffer);
  stream.exceptions(std::ios::badbit);
  std::uint64_t number = 1;
  bool is_first = true;
  for (std::string line; std::getline(stream, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    if (records-- == 0) return number;
    if (std::exchange(is_first, false) && !json::is_valid(line)) break;
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Table> open_table(FileRange file, const TextContext& context,
                                  const csv::Hints& hints) {
  std::unique_ptr<Table> table = open_rows(unpack_table(std::move(file), context), context, hints);
  if (hints.is_corpus) return table;
  bool is_label_studio = false;
  table->read(context.job, [&](const TableRow& first) {
    is_label_studio = labels::is_label_studio_row(first.cells);
    return false;
  });
  if (is_label_studio) return std::make_unique<LabelStudioTable>(std::move(table));
  return table;
}

void read_json(const Job& job, const FileRange& text, json::JsonShape shape,
               const std::function<bool(json::JsonRecord&)>& visit) {
  RangeBuffer buffer(job, text);
  std::istream stream(&buffer);
  std::uint64_t records = 0;
  try {
    json::read_records(stream, shape, [&](json::JsonRecord& record) {
      ++records;
      return visit(record);
    });
  } catch (const FormatError& error) {
    const auto line = shape == json::JsonShape::sequence && records > 0
                          ? line_after_records(job, text, records)
                          : std::nullopt;
    refuse_text(text, message("{} is not valid JSON: {}. Fix the file at that position",
                              line ? "line " + with_commas(*line) : "this file", error.what()));
  }
}

}  // namespace shard::table
