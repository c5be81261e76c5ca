#pragma once

#include "pipeline/context.h"
#include "source/samples/candidate.h"
#include "source/samples/class_list.h"
#include "source/table/columns.h"
#include "source/table/path_matcher.h"

namespace shard {

/// Where a table's rows come from, and how its cells are to be read.
struct RowOrigin {
  std::string
      name;  ///< Without the machine's folders, which the list of skipped files must not have.
  const char* unit = "record";
  table::PathContext path_context;
};

struct JoinedRow {
  const RowOrigin* origin = nullptr;
  std::uint64_t number = 0;
  table::RowContent content;

  /// `line 7 of labels.csv`
  [[nodiscard]] std::string place() const;
};

/// Gives a sample the members and the label that its rows bring. Every call may throw Error.
class RowApplier {
 public:
  /// The arguments must outlive it.
  RowApplier(const PlanContext& context, ClassList& classes)
      : context_(context), classes_(classes) {}

  /// For every row's label, and then once, before the first apply().
  void note_label(const RowOrigin& origin, std::uint64_t number, const std::string& label);
  void require_labels_of_one_kind() const;

  /// Takes the content out of `rows`, of which there is one at least. These two return whether the
  /// sample is still to be packed.
  bool apply(Candidate& candidate, std::span<JoinedRow* const> rows);
  bool skip_sample(const Candidate& candidate, const char* reason, const std::string& why);

 private:
  bool merge_repeats(Candidate& candidate, std::span<JoinedRow* const> rows);
  bool label(Candidate& candidate, const JoinedRow& row);

  const PlanContext& context_;
  ClassList& classes_;
  std::string numeric_label_;  ///< The first of each kind, with its place.
  std::string named_label_;
};

}  // namespace shard
