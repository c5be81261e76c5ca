// SplitListStage: the planning stage that gives each sample the split of the list that names it.
#pragma once

#include "source/samples/join/table_join.h"
#include "source/samples/named/side_files.h"

namespace shard {

/// A sample that no list names is dropped. Every call may throw Error.
class SplitListStage {
 public:
  /// `take` receives every candidate: in finish(), or at once if there are no lists. Keeps its
  /// references.
  SplitListStage(const SourceContext& context, const SourceOptions& options,
                 const std::vector<FoundTable>& lists, ClassList& classes, FolderLabeler& labeler,
                 CandidateSink take);

  void add(Candidate& candidate);
  void finish();
  /// After finish(): the lines that name no sample.
  [[nodiscard]] std::uint64_t stray_rows() const { return join_ ? join_->stray_rows() : 0; }

 private:
  void read(const FoundTable& list, TableJoin& join) const;
  void read_lines(const FoundTable& list, TableJoin& join) const;
  void read_table(const FoundTable& list, RowOrigin origin, TableJoin& join) const;

  const SourceContext& context_;
  const SourceOptions& options_;
  const std::vector<FoundTable>& lists_;
  CandidateSink take_;
  std::optional<TableJoin> join_;
};

}  // namespace shard
