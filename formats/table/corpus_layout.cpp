// Chooses a corpus's separator by the widths of its rows, and decides whether it has a header.
#include "formats/table/corpus_layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "formats/table/preview.h"

namespace shard::csv {
namespace {

constexpr auto corpus_column_names =
    std::to_array<std::string_view>({"text", "caption", "label", "class", "split", "__key__"});

/// The start of a corpus, as one separator divides it.
struct CorpusPreview {
  CorpusPreview(std::string_view start, bool is_all, Dialect chosen)
      : dialect(chosen), lines(preview_lines(start, is_all, chosen)) {
    std::map<std::size_t, std::size_t> counts;
    for (const PreviewLine& line : lines) ++counts[line.full_width];
    for (const auto& [cells, count] : counts) {
      if (count >= even_lines) std::tie(width, even_lines) = std::pair(cells, count);
    }
  }

  /// The share of lines that have the usual number of cells, if that is more than one.
  [[nodiscard]] double evenness() const {
    return width > 1 ? static_cast<double>(even_lines) / static_cast<double>(lines.size()) : 0;
  }

  Dialect dialect;
  std::vector<PreviewLine> lines;
  std::size_t width = 0;
  std::size_t even_lines = 0;
};

bool has_usual_name(const PreviewLine& line) {
  return std::ranges::any_of(line.cells, [](const std::string& cell) {
    return is_one_of(column_key(cell), corpus_column_names) || path_name_rank(cell);
  });
}

CorpusPreview best_preview(std::string_view start, bool is_all, const Hints& hints) {
  const auto preview = [&](char separator) {
    return CorpusPreview(start, is_all, {separator, true, hints.quotes});
  };
  CorpusPreview best = preview(hints.separator.value_or(','));
  if (hints.separator) return best;
  // Below a lone `text`, other separators are part of the text.
  if (!best.lines.empty() && best.lines[0].full_width == 1 && has_usual_name(best.lines[0]))
    return best;
  for (const char separator : {'\t', ';', '|'}) {
    CorpusPreview other = preview(separator);
    if (other.evenness() > best.evenness()) best = std::move(other);
  }
  return best;
}

/// Leaves out titles: lines of one cell, above a line with a cell for each column.
std::span<const PreviewLine> without_titles(const CorpusPreview& preview) {
  const std::span<const PreviewLine> lines = preview.lines;
  const auto first = std::ranges::find_if(
      lines, [](const PreviewLine& line) { return line.cells.size() > 1 || has_usual_name(line); });
  const bool follows_titles = first != lines.end() && first->full_width >= preview.width &&
                              first - lines.begin() < std::ptrdiff_t{max_title_records};
  return follows_titles ? std::span(first, lines.end()) : lines;
}

/// A name is short, is not a number, and does not come again in its own column.
bool begins_with_header(std::span<const PreviewLine> lines) {
  constexpr std::size_t max_name_bytes = 64;
  const CsvRecord& first = lines.front().cells;
  const bool is_usual = has_usual_name(lines.front());
  for (std::size_t column = 0; column < first.size(); ++column) {
    const std::string& cell = first[column];
    const auto repeats = [&](const PreviewLine& row) {
      return column < row.cells.size() && row.cells[column] == cell && row.cells != first;
    };
    if (cell.size() > max_name_bytes) return false;
    if (is_usual || cell.empty()) continue;
    if (parse_decimal(cell) || std::ranges::any_of(lines, repeats)) return false;
  }
  return true;
}

}  // namespace

TableLayout sniff_corpus_layout(std::string_view start, bool is_all, const Hints& hints) {
  if (hints.separator == ' ' || ascii_lower(start.substr(0, 4)) == "sep=")
    return sniff_layout(start, is_all, hints);
  const CorpusPreview preview = best_preview(start, is_all, hints);
  if (preview.lines.empty())
    throw FormatError("the table has no rows. Check that this is the right file");
  const std::span<const PreviewLine> lines = without_titles(preview);
  const PreviewLine& first = lines.front();
  TableLayout layout{.dialect = preview.dialect, .has_header = begins_with_header(lines)};
  layout.has_known_name = layout.has_header && has_usual_name(first);
  if (layout.has_header) {
    layout.lead = first.after;
    layout.title_lines = static_cast<std::size_t>(&first - preview.lines.data());
  }
  layout.names = column_names(layout.has_header ? first.cells : CsvRecord(preview.width));
  // A header like `text, label` shows that spaces after separators are not part of the cells.
  const std::string_view header = start.substr(first.before.bytes, first.after.bytes);
  const std::size_t separator = header.find(layout.dialect.separator);
  layout.dialect.padded =
      layout.has_header && first.cells.size() > 1 && header.substr(separator + 1).starts_with(' ');
  const std::string_view rows = start.substr(layout.lead.bytes);
  layout.dialect.backslashes = needs_backslashes(rows, is_all, layout.dialect);
  layout.has_mixed_quotes = has_mixed_quotes(rows, layout.dialect);
  return layout;
}

bool has_joined_rows(std::string_view lines, Dialect dialect, std::size_t columns) {
  if (columns < 2 || (dialect.separator != '\t' && dialect.separator != '|')) return false;
  dialect.quotes = false;
  for (CsvRecord record; !lines.empty();) {
    lines.remove_prefix(parse_record(lines, true, dialect, record)->bytes);
    if (record.size() != columns) return false;
  }
  return true;
}

}  // namespace shard::csv
