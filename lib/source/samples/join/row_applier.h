// RowApplier: gives a sample the label and the members from its table rows.
#pragma once

#include "source/samples/class_list.h"
#include "source/samples/planned_sample.h"
#include "source/samples/source_context.h"
#include "source/table/columns.h"
#include "source/table/path_matcher.h"

namespace shard {

/// The table that a row comes from, and how its paths are to be resolved.
struct RowOrigin {
  std::string name;  ///< Never absolute: it is stored in the list of skipped files.
  const char* unit = "record";
  table::PathContext path_context;
};

struct JoinedRow {
  const RowOrigin* origin = nullptr;
  std::uint64_t number = 0;
  table::RowContent content;

  /// For example `line 7 of labels.csv`.
  [[nodiscard]] std::string location() const;
};

/// Every call may throw Error.
class RowApplier {
 public:
  /// `context` and `classes` must outlive the applier.
  RowApplier(const SourceContext& context, RepeatedRows repeated_rows, ClassList& classes)
      : context_(context), repeated_rows_(repeated_rows), classes_(classes) {}

  /// Before the first apply(), note every row's label, and then check them once.
  void note_label(const RowOrigin& origin, std::uint64_t number, const std::string& label);
  void require_labels_of_one_kind() const;

  /// Moves the content out of `rows`, which must not be empty. Both functions return whether the
  /// sample is still to be packed.
  bool apply(Candidate& candidate, std::span<JoinedRow* const> rows);
  bool skip_sample(const Candidate& candidate, const char* reason, const Message& why);

 private:
  bool merge_repeats(Candidate& candidate, std::span<JoinedRow* const> rows);
  bool label(Candidate& candidate, const JoinedRow& row);

  const SourceContext& context_;
  RepeatedRows repeated_rows_;
  ClassList& classes_;
  std::string numeric_label_;  ///< The first label of each kind, with its location.
  std::string named_label_;
};

}  // namespace shard
