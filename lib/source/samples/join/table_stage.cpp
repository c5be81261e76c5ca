// Finds and reads the tables, and chains two joins: first with tables, then with COCO files.
#include "source/samples/join/table_stage.h"

#include <algorithm>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/archive/open_archives.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

constexpr const char* metadata_path_column = "file_name";
constexpr std::size_t metadata_prefix_bytes = 64 << 10;

std::string folder_part(std::string_view path) {
  return to_nfc(path.substr(0, path.rfind('/') + 1));
}

}  // namespace

TableStage::TableStage(const SourceContext& context, const Options& options, Listing& listing,
                       ClassList& classes, CandidateSink take)
    : context_(context), options_(options), take_(std::move(take)) {
  const TableOptions& tables = options.tables;
  for (const Path& file : tables.files) {
    auto table = table::open_table(FileRange::open(context.job, file, context.scratch),
                                   context.text(tables.encoding), hints());
    table::Columns columns(context.job, *table, tables, !options.labels_from_dirs);
    named_.push_back({std::move(table), std::move(columns), path_context_of(file)});
  }
  for (Entry& entry : listing.metadata_files()) {
    if (!is_metadata(entry)) continue;
    found_.emplace(entry.source, entry.path);
    metadata_.push_back(std::move(entry));
  }

  const TableJoin::Options join{tables.repeated_rows, options.has_file_filter};
  if (!tables.coco_files.empty()) coco_.emplace(context, join, classes);
  if (!named_.empty() || !metadata_.empty()) {
    rows_.emplace(context, join, classes);
    // Grouping uses one core, so read the rows meanwhile, unless finding the path column needs the
    // files.
    seeks_paths_ = std::ranges::any_of(
        named_, [](const NamedTable& named) { return named.columns.seeks_paths(); });
    if (!seeks_paths_) row_reader_.add([this] { read_tables(); });
  } else if (!tables.columns.empty() || !tables.path_column.empty()) {
    throw_usage_error("",
                      message("<column> and <path_column> need a table; name one with <table>"));
  }
}

csv::Hints TableStage::hints() const {
  const TableOptions& options = options_.tables;
  std::vector<std::string> names{options.path_column};
  for (const auto& [name, field] : options.columns) names.push_back(name);
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || name == "*" || parse_unsigned(name);
  });
  return {names, options.separator, options.quotes};
}

table::PathContext TableStage::path_context_of(const Path& file) const {
  table::PathContext path_context;
  if (const auto found = find_in_sources(context_.sources, file))
    path_context.folder = folder_part(found->second);
  path_context.split = split_mentioned_in(file.filename().native());
  if (path_context.split == SplitKind::none)
    path_context.split = split_mentioned_in(path_context.folder);
  for (const Source& source : context_.sources) {
    const Path named =
        (std::filesystem::absolute(source.root()).lexically_normal() / "").parent_path();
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

/// Looks for Hugging Face's path column: LJSpeech and others have a metadata.csv of another kind.
bool TableStage::is_metadata(const Entry& entry) const {
  std::string start = ascii_lower(archive::open_entry(context_.sources, context_.containers, entry)
                                      .read(0, metadata_prefix_bytes));
  std::erase(start, '\0');  // for UTF-16
  for (std::size_t at = start.find(metadata_path_column); at != std::string::npos;
       at = start.find(metadata_path_column, at + 1)) {
    if (at == 0 || (start[at - 1] != '_' && !is_ascii_alnum(start[at - 1]))) return true;
  }
  return false;
}

void TableStage::add(Candidate& candidate) {
  if (!rows_) {
    coco_ ? static_cast<void>(coco_->add_sample(candidate)) : take_(candidate);
    return;
  }
  const std::uint64_t key = rows_->add_sample(candidate);
  if (!seeks_paths_) return;
  for (NamedTable& named : named_) named.columns.note_sample(key);
}

void TableStage::read_tables() {
  for (NamedTable& named : named_)
    read_rows(*named.table, named.columns, named.table->name().filename(), named.path_context);
  TableOptions options = options_.tables;
  if (options.path_column.empty()) options.path_column = metadata_path_column;
  for (const Entry& entry : metadata_) {
    const auto table =
        table::open_table(archive::open_entry(context_.sources, context_.containers, entry),
                          context_.text(options_.tables.encoding), hints());
    table::Columns columns(context_.job, *table, options, false);
    read_rows(*table, columns, entry.path,
              {.folder = folder_part(entry.path), .is_relative_to_table = true});
  }
  if (metadata_.empty()) return;
  context_.findings.add(
      Severity::note, "metadata", {.path = metadata_.front().path},
      "it was read as Hugging Face's table of the files beside it; to do without, --exclude it");
}

void TableStage::read_rows(const table::Table& table, table::Columns& columns, std::string name,
                           table::PathContext path_context) {
  columns.resolve();
  if (options_.describes_columns)
    context_.findings.add(Severity::note, "columns", {.path = name}, columns.describe());
  rows_->begin_table({std::move(name), table.unit(), std::move(path_context)});
  table::RowContent content;
  table.read(context_.job, [&](table::TableRow& row) {
    columns.split(row, content);
    rows_->add_row(row, content);
    return true;
  });
}

void TableStage::read_coco() {
  for (const Path& file : options_.tables.coco_files) {
    coco_->begin_table({file.filename(), "entry", path_context_of(file)});
    table::read_coco(FileRange::open(context_.job, file, context_.scratch),
                     context_.text(options_.tables.encoding),
                     context_.job.memory_for(memory_share::plan_sort), [&](table::TableRow& row) {
                       coco_->add_row(row, {.path = table::normalize_cell(row.cells[0].text),
                                            .members = {{"json", std::move(row.cells[1].text)}}});
                       return true;
                     });
  }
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
