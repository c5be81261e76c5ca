#pragma once

#include <deque>
#include <set>

#include "io/sort/sorter.h"
#include "jobs/pack/row_applier.h"

namespace shard {

/// Gives samples their rows, and accounts for every row and every sample that finds no partner.
/// Both pass through one sort, so memory grows only with the samples that share a name. Every call
/// may throw Error.
class TableJoin {
 public:
  /// The arguments must outlive it.
  TableJoin(const PlanContext& context, ClassList& classes, std::size_t memory_bytes)
      : context_(context),
        applier_(context, classes),
        sorted_(context.job, context.scratch, memory_bytes) {}

  /// The rows that follow are its own. Rows may be added beside samples, from one other thread.
  void begin_table(RowOrigin origin);
  void add_row(const table::Row& row, const table::RowContent& contribution);
  /// Returns its match key.
  std::uint64_t add_sample(const Candidate& candidate);

  /// To be called once, after all adding.
  void drain(const CandidateSink& take);

 private:
  struct Claim {
    table::Matcher::Match match;
    JoinedRow* row;
  };

  void settle_partition(const CandidateSink& take);
  void index_names();
  void claim(JoinedRow& row);
  /// Returns whether the sample is still to be packed.
  bool complete(Candidate& candidate, std::span<const Claim> claims);
  [[nodiscard]] bool is_covered(std::string_view stem) const;
  void skip_row(const JoinedRow& row, const char* reason, const std::string& why);

  const PlanContext& context_;
  RowApplier applier_;
  Sorter sorted_;
  std::vector<RowOrigin> origins_;
  bool has_rows_ = false;  ///< The current table.
  std::string row_record_;
  std::string sample_record_;

  std::set<std::string, std::less<>> covered_folders_;
  std::set<const RowOrigin*> told_of_folder_;

  // The samples and rows of one key. The vectors keep their elements' memory beyond the counts.
  std::vector<Candidate> samples_;
  std::vector<JoinedRow> rows_;
  std::size_t sample_count_ = 0;
  std::size_t row_count_ = 0;
  std::deque<std::string> respelled_;
  table::Matcher matcher_;
  std::vector<Claim> claims_;
  std::vector<JoinedRow*> own_rows_;
};

}  // namespace shard
