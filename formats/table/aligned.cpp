// Tells aligned columns from a list of paths and labels, by the kinds of word in each position.
#include "formats/table/aligned.h"

#include <algorithm>
#include <map>
#include <span>

#include "formats/common/text.h"
#include "formats/table/preview.h"

namespace shard::csv {
namespace {

bool is_number_word(std::string_view word) {
  return word.find(',') == std::string_view::npos && parse_decimal(word).has_value();
}

class AlignedColumns {
 public:
  AlignedColumns(std::string_view start, bool is_all, const Hints& hints, std::uint8_t min_gap)
      : hints_(hints),
        dialect_{.separator = ' ', .quotes = hints.quotes, .min_gap = min_gap},
        lines_(preview_lines(start, is_all, dialect_)) {}

  [[nodiscard]] std::optional<TableLayout> layout() {
    if (!find_rows()) return std::nullopt;
    const PreviewLine* header = find_header();
    if (header == nullptr ? dialect_.min_gap > 1 || !are_columns() : !is_wide_or_asked_for())
      return std::nullopt;
    CsvRecord names = header != nullptr ? header->cells : CsvRecord(width_);
    // CelebA's header lacks the path, and R's the row number.
    if (names.size() < width_) names.insert(names.begin(), is_path_column(0) ? "path" : "");
    return TableLayout{dialect_, column_names(names), header != nullptr, rows_[0].before};
  }

 private:
  /// The rows begin at the first line with as many words as most have, and a path or a number.
  bool find_rows() {
    std::map<std::size_t, std::size_t> counts;
    for (const PreviewLine& line : lines_) ++counts[line.cells.size()];
    std::size_t most = 0;
    for (const auto& [width, count] : counts) {
      if (count >= most) std::tie(width_, most) = std::pair(width, count);
    }
    if (width_ < 2) return false;
    const bool has_paths = std::ranges::any_of(lines_.back().cells, looks_like_path);
    const auto first = std::ranges::find_if(lines_, [&](const PreviewLine& line) {
      return has_paths ? std::ranges::any_of(line.cells, looks_like_path)
                       : line.cells.size() == width_ && is_number_word(line.cells.back());
    });
    rows_ = {first, lines_.end()};
    const auto even = std::ranges::count(rows_, width_, [](auto& row) { return row.cells.size(); });
    is_even_ = even == std::ssize(rows_);
    return !rows_.empty() && lines_.size() - rows_.size() <= max_title_records &&
           10 * even >= 9 * std::ssize(rows_);
  }

  [[nodiscard]] bool column_is(std::size_t column, bool (*holds)(std::string_view)) const {
    return std::ranges::all_of(rows_, [&](const PreviewLine& row) {
      return row.cells.size() != width_ || holds(row.cells[column]);
    });
  }
  [[nodiscard]] bool is_path_column(std::size_t column) const {
    return column_is(column, looks_like_path);
  }
  [[nodiscard]] std::size_t count_columns(bool (*holds)(std::string_view)) const {
    std::size_t count = 0;
    for (std::size_t column = 0; column < width_; ++column)
      count += column_is(column, holds) ? 1U : 0U;
    return count;
  }

  /// The line above the rows, if it has a word for each column, or for all but the first.
  [[nodiscard]] const PreviewLine* find_header() const {
    if (rows_.size() == lines_.size()) return nullptr;
    const PreviewLine& line = lines_[lines_.size() - rows_.size() - 1];
    const auto is_known = [&](const std::string& word) {
      return path_name_rank(word) || hints_.mentions(word);
    };
    if (std::ranges::any_of(line.cells, is_number_word)) return nullptr;
    if (line.cells.size() != width_ && line.cells.size() + 1 != width_) return nullptr;
    // `path caption` above captions of two words lacks no name.
    if (line.cells.size() < width_ && is_path_column(0) && path_name_rank(line.cells[0]))
      return nullptr;
    return std::ranges::any_of(line.cells, is_known) || count_columns(is_number_word) + 1 == width_
               ? &line
               : nullptr;
  }

  /// With two columns, a list is as good, unless its path comes second.
  [[nodiscard]] bool is_wide_or_asked_for() const {
    return width_ > 2 || (!is_path_column(0) && is_path_column(1));
  }

  /// Without a header, `IMG 1.jpg 3` and `a.jpg Boeing 707` are a path and a label.
  [[nodiscard]] bool are_columns() const {
    if (hints_.needs_columns) return is_wide_or_asked_for() || hints_.separator == ' ';
    if (!is_even_ || hints_.mentions("label")) return false;
    const std::size_t paths = count_columns(looks_like_path);
    const std::size_t numbers = count_columns(is_number_word);
    const std::size_t words = width_ - paths - numbers;
    if (paths == 0) return words <= 1 && width_ > 3;
    if (is_path_column(0)) return width_ > 2 && (words == 0 || (words == 1 && numbers > 1));
    // An id before the path. `01 Intro.mp3` is one name, and `1 a.jpg 3` may begin with one.
    const auto is_id = [](std::string_view word) {
      return parse_unsigned(word) && (word.size() == 1 || word[0] != '0');
    };
    const auto has_folder = [](std::string_view word) {
      return word.find('/') != std::string_view::npos;
    };
    return words == 0 && column_is(0, is_id) && (width_ == 2 || count_columns(has_folder) > 0);
  }

  const Hints& hints_;
  Dialect dialect_;
  std::vector<PreviewLine> lines_;
  std::span<const PreviewLine> rows_;
  std::size_t width_ = 0;
  bool is_even_ = false;
};

}  // namespace

std::optional<TableLayout> sniff_aligned(std::string_view start, bool is_all, const Hints& hints) {
  // Cells may hold single spaces, if all columns are set apart by more.
  const auto wide_gaps = AlignedColumns(start, is_all, hints, 2).layout();
  const auto any_gaps = AlignedColumns(start, is_all, hints, 1).layout();
  return any_gaps ? any_gaps : wide_gaps;
}

}  // namespace shard::csv
