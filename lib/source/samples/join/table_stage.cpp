// Finds and reads the tables, and chains two joins: first with tables, then with COCO files.
#include "source/samples/join/table_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/archive/open_archives.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"
#include "source/table/split_column.h"

namespace shard {
namespace {

constexpr std::size_t metadata_prefix_bytes = 64 << 10;

std::string folder_part(std::string_view path) { return to_nfc(folders_of(path)); }

bool has_one_column(const Job& job, const table::Table& table) {
  // In JSON, a later row may have more.
  bool is_narrow = true;
  table.read(job, [&](const table::TableRow& row) {
    is_narrow = row.cells.size() == 1;
    return is_narrow && table.layout() == nullptr;
  });
  return is_narrow;
}

}  // namespace

table::PathContext path_context_in(const Sources& sources) {
  table::PathContext path_context;
  for (const Source& source : sources) {
    const Path named = (full_path(source.root()) / "").parent_path();
    for (const std::string root : {named, real_path(named)}) {
      path_context.source_paths.insert(
          ascii_lower(to_nfc(source.archive ? archive_stem(root).value_or(root) : root)));
    }
    const SplitKind own = split_mentioned_in(named.filename().native());
    path_context.source_split =
        own != SplitKind::none ? own : split_kind(named.parent_path().filename().native());
  }
  return path_context;
}

TableStage::TableStage(const SourceContext& context, const Options& options, Listing& listing,
                       ClassList& classes, CandidateSink take)
    : context_(context), options_(options), take_(std::move(take)) {
  const TableOptions& tables = options.tables;
  std::vector<std::pair<std::unique_ptr<table::Table>, bool>> opened;
  for (const Path& file : tables.files) {
    auto table = table::open_table(FileRange::open(context.job, file, context.scratch),
                                   context.text(tables.encoding), hints());
    const bool is_narrow = tables.files.size() > 1 && has_one_column(context.job, *table);
    opened.emplace_back(std::move(table), is_narrow);
  }
  const bool has_wide = std::ranges::any_of(opened, [](const auto& one) { return !one.second; });
  for (auto& [table, is_narrow] : opened) {
    // The options about columns are then meant for the other tables.
    const bool has_only_names = is_narrow && has_wide;
    table::Columns columns(context.job, *table, has_only_names ? TableOptions() : tables,
                           has_only_names ? "" : options.split_column, !options.labels_from_dirs);
    named_.push_back({std::move(table), std::move(columns),
                      path_context_of(tables.files[named_.size()]), has_only_names});
  }
  for (Entry& entry : listing.metadata_files()) {
    std::optional<std::string> path_column = metadata_path_column(entry);
    if (!path_column) continue;
    found_.emplace(entry.source, entry.path);
    metadata_.emplace_back(std::move(entry), std::move(*path_column));
  }

  const bool has_split_column = !options.split_column.empty();
  const auto start_join = [&](std::optional<TableJoin>& join, bool follows_splits) {
    join.emplace(context,
                 TableJoin::Options{{tables.repeated_rows, follows_splits,
                                     options.audits_splits && !has_split_column, options.on_match},
                                    options.has_file_filter,
                                    false,
                                    options.is_exact},
                 classes, *options.labeler);
  };
  if (!tables.coco_files.empty() || !options.coco_files.empty())
    start_join(coco_, options.follows_coco_splits);
  if (!named_.empty() || !metadata_.empty() || !options.folder_tables.empty()) {
    start_join(rows_, has_split_column);
    // Grouping uses one core, so read the rows meanwhile, unless finding the path column needs the
    // files.
    seeks_paths_ = std::ranges::any_of(
        named_, [](const NamedTable& named) { return named.columns.seeks_paths(); });
    if (!seeks_paths_) row_reader_.add([this] { read_tables(); });
  }
}

csv::Hints TableStage::hints() const {
  const TableOptions& options = options_.tables;
  std::vector<std::string> names{options.path_column, options_.split_column};
  // Text in a list's second column is all the rest of the line, even if it is numbers.
  for (const auto& [name, field] : options.columns)
    names.push_back(name == "2" && extension_of(field) == "txt" ? "label" : name);
  const bool needs_columns =
      options.path_column == "2" || std::ranges::any_of(names, [](const std::string& name) {
        return parse_unsigned(name) > 2U ||
               (name.starts_with("column") && parse_unsigned(name.substr(6)));
      });
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || name == "*" || parse_unsigned(name);
  });
  return {names,         options.separator,          options.quotes,
          needs_columns, options.path_column == "1", table::is_split_word};
}

table::PathContext TableStage::path_context_of(const Path& file) const {
  table::PathContext path_context = path_context_in(context_.sources);
  if (const auto found = find_in_sources(context_.sources, file))
    path_context.folder = folder_part(found->second);
  path_context.split = split_mentioned_in(file.filename().native());
  if (path_context.split == SplitKind::none)
    path_context.split = split_mentioned_in(path_context.folder);
  // `train_val.txt` lists samples of both splits.
  if (split_mentioned_in(file.filename().native()) == SplitKind::validation &&
      split_mention(file.filename().native()).kind == SplitKind::training) {
    path_context.split = SplitKind::none;
  }
  return path_context;
}

/// Hugging Face's path column. Nothing if it has none: LJSpeech's metadata.csv is of another kind.
std::optional<std::string> TableStage::metadata_path_column(const Entry& entry) const {
  FileRange file = archive::open_entry(context_.sources, context_.containers, entry);
  std::string start = ascii_lower(file.read(0, metadata_prefix_bytes));
  std::erase(start, '\0');  // for UTF-16
  if (!start.starts_with("par1") && start.find("file_name") == std::string::npos)
    return std::nullopt;

  FindingLog repeated_later;
  const TextContext text{context_.job, context_.scratch, repeated_later, options_.tables.encoding};
  std::vector<std::string> columns;
  table::open_table(std::move(file), text, hints())->read(context_.job, [&](table::TableRow& row) {
    for (const table::TableCell& cell : row.cells) {
      const std::string key = '_' + csv::column_key(cell.name);
      if (key.ends_with("_file_name") || key.ends_with("_file_names")) columns.push_back(cell.name);
    }
    return false;
  });
  const std::string& named = options_.tables.path_column;
  if (!columns.empty() && !named.empty()) return named;

  // Others, such as `original_file_name`, need not name the files beside the table.
  constexpr auto usual = std::to_array<std::string_view>(
      {"file_name", "image_file_name", "audio_file_name", "video_file_name"});
  const auto found = std::ranges::find_first_of(usual, columns, {}, {}, csv::column_key);
  const auto warn = [&](std::string why) {
    context_.findings.add(Severity::warning, "file_columns", {.path = entry.path}, std::move(why));
  };
  if (found == usual.end()) {
    warn(columns.empty()
             ? "this file was not read as a table, because it has no file_name column. Pass it "
               "with --table, or leave it out with --exclude"
             : fmt::format("this file was not read as a table. A row can refer to only one file, "
                           "and none of the columns {} is called file_name. Choose one with "
                           "--path-column, or leave the table out with --exclude",
                           listed(columns)));
    return std::nullopt;
  }
  std::erase_if(columns, [&](const std::string& name) { return csv::column_key(name) == *found; });
  if (!columns.empty()) {
    warn(
        fmt::format("each row is matched to a sample by the column {0}. The files in {1} join that "
                    "sample only if they have the same name apart from the extension. If that is "
                    "what you want, pass --path-column {0}",
                    *found, listed(columns)));
  }
  return std::string(*found);
}

void TableStage::add(Candidate& candidate) {
  if (!rows_) {
    coco_ ? static_cast<void>(coco_->add_sample(candidate)) : take_(candidate);
    return;
  }
  const std::uint64_t key = rows_->add_sample(candidate);
  if (!seeks_paths_) return;
  for (NamedTable& named : named_) named.columns.note_sample(key, candidate.stem);
}

void TableStage::read_tables() {
  for (NamedTable& named : named_) {
    read_rows(*named.table, named.columns, named.table->name().filename(), named.path_context,
              named.has_only_names);
  }
  TableOptions options = options_.tables;
  for (const Entry& entry : options_.folder_tables) {
    const auto table =
        table::open_table(archive::open_entry(context_.sources, context_.containers, entry),
                          context_.text(options.encoding), hints());
    table::Columns columns(context_.job, *table, options, options_.split_column,
                           !options_.labels_from_dirs);
    if (columns.seeks_paths()) {
      throw_usage_error(table->name(),
                        message("it is not clear which column of this table names the files. Pass "
                                "its name or its number with <path_column>"));
    }
    read_rows(*table, columns, entry.path,
              {.folder = folder_part(entry.path), .is_relative_to_table = true}, false);
  }
  for (const auto& [entry, path_column] : metadata_) {
    options.path_column = path_column;
    const auto table =
        table::open_table(archive::open_entry(context_.sources, context_.containers, entry),
                          context_.text(options_.tables.encoding), hints());
    table::Columns columns(context_.job, *table, options, options_.split_column, false);
    read_rows(*table, columns, entry.path,
              {.folder = folder_part(entry.path), .is_relative_to_table = true}, false);
  }
  if (metadata_.empty()) return;
  context_.findings.add(Severity::note, "metadata", {.path = metadata_.front().first.path},
                        "this file was read as a Hugging Face metadata table for the files in its "
                        "folder. To ignore it, leave it out with --exclude");
}

void TableStage::read_rows(const table::Table& table, table::Columns& columns, std::string name,
                           table::PathContext path_context, bool has_only_names) {
  columns.resolve();
  if (const std::optional<Message> doubt = columns.doubt_about_path(options_.refuses_guesses)) {
    if (options_.refuses_guesses) throw_usage_error(table.name(), *doubt);
    context_.findings.add(Severity::warning, "guessed_path_column", {.path = name}, doubt->text);
  }
  if (options_.describes_columns)
    context_.findings.add(Severity::note, "columns", {.path = name}, columns.describe());
  const csv::TableLayout* layout = table.layout();
  if (layout != nullptr) report_layout(*layout, columns, name);
  const bool is_list =
      layout != nullptr && (layout->dialect.is_list() || layout->names.size() == 1);
  rows_->begin_table({std::move(name), table.unit(), std::move(path_context),
                      columns.split_column(), is_list, has_only_names});
  table::RowContent content;
  table.read(context_.job, [&](table::TableRow& row) {
    columns.split(row, content);
    rows_->add_row(row, content);
    return true;
  });
}

void TableStage::report_layout(const csv::TableLayout& layout, const table::Columns& columns,
                               const std::string& name) const {
  const auto report = [&](Severity severity, const char* code, std::string text) {
    context_.findings.add(severity, code, {.path = name}, std::move(text));
  };
  if (layout.has_mixed_quotes) {
    report(Severity::warning, "table_layout",
           "the quotes around whole cells were removed, but other cells suggest that quotes are "
           "part of the text in this table. Pass --quotes text to keep them");
  }
  const std::string names = listed(layout.names);
  // Any title of two words splits like the header of a list.
  const bool may_be_title =
      layout.has_header && layout.dialect.is_list() && layout.names.size() > 1;
  if (columns.header_names_file()) {
    report(
        Severity::warning, "guessed_header",
        fmt::format(
            "line {} was read as the header ({}), but it contains the name of a file. If that line "
            "is a data row, add a header line above it, and call the column of file names 'path'",
            layout.lead.lines, names));
  } else if (columns.first_row_may_be_header()) {
    report(Severity::warning, "guessed_header",
           fmt::format("line {} was read as the header ({}), but the next row also looks like a "
                       "header. Remove the line that is not the header",
                       layout.lead.lines, names));
  } else if (may_be_title && !layout.has_known_name) {
    report(Severity::warning, "guessed_header",
           fmt::format(
               "line {} was read as the header ({}). If that line is a title, remove it. If it is "
               "the header, confirm that by using one of these names in --path-column or --column",
               layout.lead.lines, names));
  } else if (layout.dialect.min_gap > 0 || may_be_title) {
    report(Severity::note, "table_layout",
           fmt::format("the table was read as {} separated by spaces: {}{}",
                       counted(layout.names.size(), "column"), names,
                       layout.has_header
                           ? ". If these words are a title and not column names, remove that line"
                           : ""));
  }
}

void TableStage::read_coco() {
  for (const FoundTable& found : options_.coco_files) {
    RowOrigin origin{found.name, "entry", path_context_in(context_.sources)};
    origin.path_context.folder = found.folder;
    origin.path_context.split = split_mentioned_in(found.name);
    origin.is_only_for_folder = found.is_only_for_folder;
    read_coco(found.file, std::move(origin),
              found.split.empty() ? std::string(default_split) : found.split);
  }
  if (!options_.coco_files.empty()) return;
  for (const Path& file : options_.tables.coco_files) {
    read_coco(FileRange::open(context_.job, file, context_.scratch),
              {file.filename(), "entry", path_context_of(file)}, "");
  }
}

void TableStage::read_coco(const FileRange& file, RowOrigin origin, const std::string& split) {
  coco_->begin_table(std::move(origin));
  const auto add = [&](table::TableRow& row) {
    coco_->add_row(row, {.path = table::normalize_cell(row.cells[0].text),
                         .members = {{"json", std::move(row.cells[1].text)}},
                         .split = options_.follows_coco_splits ? split : ""});
    return true;
  };
  categories_.emplace_back(file.name,
                           table::read_coco(file, context_.text(options_.tables.encoding),
                                            context_.job.memory_for(memory_share::plan_sort), add));
}

std::vector<ClassEntry> TableStage::coco_classes() const {
  std::map<std::optional<std::uint64_t>, ClassEntry> by_id;
  for (const auto& [name, list] : categories_) {
    if (list == "[]") continue;
    File text = File::temporary(context_.scratch);
    text.write(0, as_bytes(list));
    FindingLog notes;
    for (const ClassEntry& entry : table::read_class_entries(
             FileRange::of(std::move(text), name), {context_.job, context_.scratch, notes})) {
      const ClassEntry& first = by_id.try_emplace(entry.id, entry).first->second;
      if (first.name == entry.name) continue;
      throw Error(ErrorKind::data, {.path = name},
                  fmt::format("the category {} is '{}' in this file, but '{}' in another. Give the "
                              "files the same categories, or pack them separately",
                              entry.id.value_or(0), entry.name, first.name));
    }
  }
  std::vector<ClassEntry> classes;
  classes.reserve(by_id.size());
  for (auto& [id, entry] : by_id) classes.push_back(std::move(entry));
  return classes;
}

void TableStage::finish() {
  if (rows_) {
    context_.job.begin_step("joining");
    seeks_paths_ ? read_tables() : row_reader_.wait();
    rows_->drain(coco_ ? [this](Candidate& candidate) { coco_->add_sample(candidate); } : take_);
  }
  if (coco_) {
    context_.job.begin_step("reading annotations");
    read_coco();
    coco_->drain(take_);
  }
}

}  // namespace shard
