// Reads each list as a table, of which only the column of paths counts.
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
  const auto table = table::open_table(list.file, context_.text(options_.tables.encoding),
                                       {{}, {}, true, false, true, table::is_split_word});
  join.begin_table({list.name, table->unit(), std::move(paths), "", true});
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
