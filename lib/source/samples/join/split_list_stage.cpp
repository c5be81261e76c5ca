// Reads each list by lines, or as a table of which only the column of paths counts.
#include "source/samples/join/split_list_stage.h"

#include "source/samples/join/table_stage.h"
#include "source/table/split_column.h"

namespace shard {

SplitListStage::SplitListStage(const SourceContext& context, const SourceOptions& options,
                               const std::vector<FoundTable>& lists, ClassList& classes,
                               FolderLabeler& labeler, CandidateSink take)
    : context_(context), options_(options), lists_(lists), take_(std::move(take)) {
  if (lists.empty()) return;
  for (const FoundTable& list : lists) labeler.require_usable_split(list.split);
  join_.emplace(context,
                TableJoin::Options{.rows = {options.tables.repeated_rows, true},
                                   .has_file_filter = has_file_filter(options.selection),
                                   .selects = true},
                classes, labeler);
}

void SplitListStage::add(Candidate& candidate) {
  join_ ? static_cast<void>(join_->add_sample(candidate)) : take_(candidate);
}

void SplitListStage::read(const FoundTable& list, TableJoin& join) const {
  table::PathContext paths = path_context_in(context_.sources);
  paths.folder = list.folder;
  paths.is_relative_to_table = list.is_only_for_folder;
  paths.split = split_kind(list.split);
  RowOrigin origin{list.name, "entry", std::move(paths), "", true};
  origin.yields = list.yields;
  if (list.has_whole_lines) {
    join.begin_table(std::move(origin));
    read_lines(list, join);
  } else {
    read_table(list, std::move(origin), join);
  }
}

void SplitListStage::read_lines(const FoundTable& list, TableJoin& join) const {
  constexpr std::size_t max_line_bytes = 64 << 10;
  std::uint64_t number = 0;
  for_each_line(context_.job, decode_text(list.file, context_.text(options_.tables.encoding)),
                "\r\n", max_line_bytes, [&](std::string_view line) {
                  std::string path = table::normalize_cell(line);
                  if (!path.empty())
                    join.add_row({++number}, {.path = std::move(path), .split = list.split});
                });
}

void SplitListStage::read_table(const FoundTable& list, RowOrigin origin, TableJoin& join) const {
  const auto table =
      table::open_table(list.file, context_.text(options_.tables.encoding),
                        {{}, options_.tables.separator, true, false, true, table::is_split_word});
  origin.unit = table->unit();
  join.begin_table(std::move(origin));
  if (const csv::TableLayout* layout = table->layout();
      layout != nullptr && layout->names.size() > 1 && layout->dialect.separator == ' ') {
    context_.findings.add(Severity::note, "table_layout", {.path = list.name},
                          "this list was read as columns separated by spaces. If the spaces are "
                          "part of the names, pass --separator tab");
  }
  // A first line that is no usual column name must not be lost as a header.
  if (const csv::TableLayout* layout = table->layout();
      layout != nullptr && layout->has_header && !layout->has_known_name) {
    join.add_row({layout->lead.lines},
                 {.path = table::normalize_cell(layout->names.front()), .split = list.split});
  }
  table->read(context_.job, [&](table::TableRow& row) {
    const auto named = std::ranges::find_if(row.cells, csv::is_path_name, &table::TableCell::name);
    const auto cell = named != row.cells.end() ? named : row.cells.begin();
    join.add_row(row, {.path = cell != row.cells.end() ? table::normalize_cell(cell->text) : "",
                       .split = list.split});
    return true;
  });
}

void SplitListStage::finish() {
  if (!join_) return;
  for (const FoundTable& list : lists_) read(list, *join_);
  join_->drain(take_);
}

}  // namespace shard
