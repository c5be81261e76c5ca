#pragma once

#include "base/threads/thread_pool.h"
#include "jobs/pack/source_listing.h"
#include "jobs/pack/table_join.h"

namespace shard {

/// The tables and COCO files of a job, as a stage that samples pass through. Every call may throw
/// Error.
class TableStage {
 public:
  /// Opens the tables that the options name, or else Hugging Face's among the inputs. `take` gets
  /// every candidate in the end, at once if there are none. The arguments must outlive it.
  TableStage(const PlanContext& context, SourceListing& inputs, ClassList& classes,
             std::size_t memory_bytes, CandidateSink take);

  [[nodiscard]] bool empty() const { return !rows_ && !coco_; }
  /// Whether an entry is one of the tables that were found among the inputs.
  [[nodiscard]] bool is_table(const Entry& entry) const {
    return !found_.empty() && found_.contains({entry.source, entry.path});
  }

  void add(Candidate& candidate);
  void finish();

 private:
  struct Named {
    std::unique_ptr<table::Table> table;
    table::Columns columns;
    table::PathContext path_context;
  };

  [[nodiscard]] csv::Hints hints() const;
  [[nodiscard]] table::PathContext path_context_of(const Path& file) const;
  [[nodiscard]] bool is_metadata(const Entry& entry) const;
  void read_tables();
  void read_rows(const table::Table& table, table::Columns& columns, std::string name,
                 table::PathContext path_context);
  void read_coco();

  const PlanContext& context_;
  std::size_t memory_bytes_;
  CandidateSink take_;
  std::vector<Named> named_;
  std::vector<Entry> metadata_;  ///< Not held open: there may be one in each of many folders.
  std::set<std::pair<std::uint32_t, std::string>> found_;
  bool seeks_paths_ = false;
  std::optional<TableJoin> rows_;
  std::optional<TableJoin> coco_;
  ThreadPool row_reader_{{}};  // last: joined before the rest is destroyed
};

}  // namespace shard
