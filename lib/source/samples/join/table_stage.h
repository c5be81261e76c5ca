// TableStage: the planning stage that joins samples with a job's tables and COCO files.
#pragma once

#include "base/threads/thread_pool.h"
#include "source/files/listing.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/join/table_join.h"
#include "source/samples/named/side_files.h"

namespace shard {

/// Whether some files of the sources are left out on purpose.
inline bool has_file_filter(const Selection& selection) {
  return !selection.include.empty() || !selection.exclude.empty() || !selection.files_from.empty();
}

/// How a table's paths may lead to the sources, wherever the table is.
table::PathContext path_context_in(const Sources& sources);

/// Every call may throw Error.
class TableStage {
 public:
  struct Options {
    const TableOptions& tables;
    bool labels_from_dirs = false;
    bool has_file_filter = false;    ///< As for TableJoin.
    bool describes_columns = false;  ///< Adds a note on what each column was taken for.
    std::string split_column{};
    FolderLabeler* labeler = nullptr;  ///< Numbers the splits. It must outlive the stage.
    std::span<const Entry> folder_tables{};
    /// If there are any, they take the place of the COCO files in `tables`.
    std::span<const FoundTable> coco_files{};
    bool follows_coco_splits = false;  ///< Their `split` becomes that of their samples.
    bool audits_splits = true;         ///< Warns of tables whose splits are mixed together.
    bool is_exact = false;             ///< As for TableJoin.
    bool refuses_guesses = false;      ///< A doubtful path column is an Error, and not a warning.
    decltype(RowApplier::Options::on_match) on_match{};
  };

  /// Opens the named tables, or else Hugging Face's metadata files in `listing`. `take` receives
  /// every candidate: in finish(), or at once if there are no tables. Keeps its references.
  TableStage(const SourceContext& context, const Options& options, Listing& listing,
             ClassList& classes, CandidateSink take);

  [[nodiscard]] bool empty() const { return !rows_ && !coco_; }
  /// Whether there is a table other than a COCO file.
  [[nodiscard]] bool has_rows() const { return rows_.has_value(); }
  /// Whether an entry is one of the tables that were found among the inputs.
  [[nodiscard]] bool is_table(const Entry& entry) const {
    return !found_.empty() && found_.contains({entry.source, entry.path});
  }

  void add(Candidate& candidate);
  void finish();
  /// After finish(): the rows that were skipped as errors, and belong to no sample.
  [[nodiscard]] std::uint64_t stray_rows() const {
    return (rows_ ? rows_->stray_rows() : 0) + (coco_ ? coco_->stray_rows() : 0);
  }

  /// After finish(): the categories of the COCO files. Throws Error if they disagree.
  [[nodiscard]] std::vector<ClassEntry> coco_classes() const;

  /// After finish(): whether some row matched several samples.
  [[nodiscard]] bool has_ambiguous_rows() const {
    return (rows_ && rows_->has_ambiguous_rows()) || (coco_ && coco_->has_ambiguous_rows());
  }

 private:
  struct NamedTable {
    std::unique_ptr<table::Table> table;
    table::Columns columns;
    table::PathContext path_context;
    bool has_only_names = false;
  };

  [[nodiscard]] csv::Hints hints() const;
  [[nodiscard]] table::PathContext path_context_of(const Path& file) const;
  [[nodiscard]] std::optional<std::string> metadata_path_column(const Entry& entry) const;
  void read_tables();
  void read_rows(const table::Table& table, table::Columns& columns, std::string name,
                 table::PathContext path_context, bool has_only_names);
  void report_layout(const csv::TableLayout& layout, const table::Columns& columns,
                     const std::string& name) const;
  void read_coco();
  void read_coco(const FileRange& file, RowOrigin origin, const std::string& split);

  const SourceContext& context_;
  Options options_;
  CandidateSink take_;
  std::vector<NamedTable> named_;
  /// With their path columns. Not held open: there may be one in each of many folders.
  std::vector<std::pair<Entry, std::string>> metadata_;
  std::set<std::pair<std::uint32_t, std::string>> found_;
  std::vector<std::pair<Path, std::string>> categories_;  ///< By COCO file, as a JSON list.
  bool seeks_paths_ = false;
  std::optional<TableJoin> rows_;
  std::optional<TableJoin> coco_;
  ThreadPool row_reader_{{}};  // last: joined before the rest is destroyed
};

}  // namespace shard
