// RowApplier: gives a sample the split, the label and the members from its table rows.
#pragma once

#include <functional>

#include "source/samples/class_list.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/join/joined_row.h"
#include "source/samples/join/label_survey.h"
#include "source/samples/join/split_audit.h"
#include "source/samples/planned_sample.h"
#include "source/samples/source_context.h"

namespace shard {

/// Every call may throw Error.
class RowApplier {
 public:
  struct Options {
    RepeatedRows repeated_rows = RepeatedRows::skip;
    bool follows_splits = false;  ///< Rows set their samples' splits, as --split-column asks.
    bool audits_splits = false;   ///< Splits that rows show are expected to stay apart.
    /// Sees each sample with its row, once the sample has its split and its label.
    std::function<void(const Candidate&, const JoinedRow&)> on_match{};
  };

  /// `context`, `classes` and `labeler` must outlive the applier.
  RowApplier(const SourceContext& context, Options options, ClassList& classes,
             FolderLabeler& labeler)
      : context_(context), options_(std::move(options)), classes_(classes), labeler_(labeler) {}

  /// Before the first apply(), note every row's label, and then check them once.
  void note_label(const RowOrigin& origin, std::uint64_t number, const std::string& label) {
    labels_.add(origin, number, label);
  }
  void check_labels() { labels_.check(classes_, context_.findings); }
  /// After the last apply().
  void check_splits() const { splits_.report(labeler_.splits(), context_.findings); }

  /// Moves the content out of `rows`, which must not be empty. These functions return whether the
  /// sample is still to be packed. `selectors` are the rows of lists that selected it.
  bool apply(Candidate& candidate, std::span<JoinedRow* const> rows,
             std::span<JoinedRow* const> selectors);
  /// For a sample that no table applies to.
  bool apply_nothing(const Candidate& candidate);
  bool skip_sample(const Candidate& candidate, const char* reason, const Message& why);

 private:
  bool merge_repeats(Candidate& candidate, std::span<JoinedRow* const> rows);
  bool set_split(Candidate& candidate, const JoinedRow& row);
  bool label(Candidate& candidate, const JoinedRow& row);

  const SourceContext& context_;
  Options options_;
  ClassList& classes_;
  FolderLabeler& labeler_;
  LabelSurvey labels_;
  SplitAudit splits_;
};

}  // namespace shard
