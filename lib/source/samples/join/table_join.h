// TableJoin: matches table rows with samples, and reports every row or sample that is left over.
#pragma once

#include <deque>
#include <set>

#include "io/sort/sorter.h"
#include "source/samples/join/row_applier.h"
#include "source/samples/join/unmatched_rows.h"

namespace shard {

/// Rows and samples pass through one external sort, so memory grows only with the samples that
/// share a name. Every call may throw Error.
class TableJoin {
 public:
  struct Options {
    RowApplier::Options rows;
    bool has_file_filter = false;  ///< Rows without a file are then expected, and are not errors.
    bool selects = false;          ///< Likewise for samples without a row, which are dropped.
    /// A row that matches only an ending of a path, or in another letter case, is left over.
    bool is_exact = false;
  };

  /// `context`, `classes` and `labeler` must outlive the join.
  TableJoin(const SourceContext& context, Options options, ClassList& classes,
            FolderLabeler& labeler)
      : context_(context),
        has_file_filter_(options.has_file_filter),
        selects_(options.selects),
        is_exact_(options.is_exact),
        applier_(context, std::move(options.rows), classes, labeler),
        sorted_(context.job, context.scratch, context.job.memory_for(memory_share::plan_sort)) {}

  /// Starts the table that the next rows belong to. One thread may add rows while another adds
  /// samples.
  void begin_table(RowOrigin origin);
  void add_row(const table::TableRow& row, const table::RowContent& content);
  /// Returns the sample's match key.
  std::uint64_t add_sample(const Candidate& candidate);

  /// To be called once, after all adding.
  void drain(const CandidateSink& take);
  [[nodiscard]] std::uint64_t stray_rows() const { return stray_rows_; }
  [[nodiscard]] bool has_ambiguous_rows() const { return has_ambiguous_rows_; }

 private:
  struct RowMatch {
    table::PathMatcher::Match match;
    JoinedRow* row;
  };

  /// Calls `visit` with the samples and rows of each key loaded. `copy` gets every record.
  void for_each_partition(Sorter& records, Sorter* copy, const std::function<void()>& visit);
  /// Sets lists_select_, and moves all records to `copy`.
  void decide_on_lists(Sorter& copy);
  void join_partition(const CandidateSink& take);
  void index_names();
  void claim(JoinedRow& row);
  /// Takes the sample's matches of one kind from `rest`, and puts the best ones' rows in `rows`.
  void take_best(std::span<const RowMatch>& rest, std::size_t sample, bool has_only_names,
                 std::vector<JoinedRow*>& rows);
  /// Returns whether the sample is still to be packed.
  bool complete(Candidate& candidate);
  [[nodiscard]] std::string name_tables(bool has_only_names) const;
  [[nodiscard]] bool is_covered(std::string_view stem) const;
  void skip_row(const JoinedRow& row, const char* reason, const Message& why);

  const SourceContext& context_;
  bool has_file_filter_;
  bool selects_;
  bool is_exact_;
  RowApplier applier_;
  Sorter sorted_;
  std::vector<RowOrigin> origins_;
  bool has_rows_ = false;  ///< Whether the current table has had a row.
  /// Lists of names share a sample with another table, so only what they name is packed.
  bool lists_select_ = false;
  std::uint64_t stray_rows_ = 0;
  bool has_ambiguous_rows_ = false;
  UnmatchedRows unmatched_{
      [this](const JoinedRow& row, const Message& why) { skip_row(row, "no_file", why); }};
  std::string row_record_;
  std::string sample_record_;

  std::set<std::string, std::less<>> covered_folders_;
  std::set<const RowOrigin*> warned_tables_;

  // The samples and rows of one key. The vectors keep their elements' memory beyond the counts.
  std::vector<Candidate> samples_;
  std::vector<JoinedRow> rows_;
  std::size_t sample_count_ = 0;
  std::size_t row_count_ = 0;
  std::deque<std::string> respelled_;
  table::PathMatcher matcher_;
  std::vector<RowMatch> matches_;
  std::vector<JoinedRow*> own_rows_;
  std::vector<JoinedRow*> list_rows_;
};

}  // namespace shard
