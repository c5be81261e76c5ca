#pragma once

#include <deque>
#include <set>

#include "io/sorter.h"
#include "pack/candidate.h"
#include "pack/class_list.h"
#include "pack/context.h"
#include "table/columns.h"
#include "table/matcher.h"

namespace shard {

/// Gives samples their rows, and accounts for every row and every sample that finds no partner.
/// Both pass through one sort, so memory grows only with the samples that share a name. Every call
/// may throw Error.
class Join {
 public:
  /// Where a table's rows come from, and how its cells are to be read.
  struct Origin {
    std::string name;  ///< Without its folders, so that the list of skipped files stays portable.
    const char* unit = "record";
    table::Perspective perspective;
  };

  /// The arguments must outlive it.
  Join(const PackContext& context, ClassList& classes, std::size_t memory_bytes)
      : context_(context), classes_(classes), sorted_(context.job, context.scratch, memory_bytes) {}

  /// The rows that follow are its own. Rows may be added beside samples, from one other thread.
  void begin_table(Origin origin);
  void add_row(const table::Row& row, const table::Contribution& contribution);
  /// Returns its match key.
  std::uint64_t add_sample(const Candidate& candidate);

  /// To be called once, after all adding.
  void drain(const CandidateSink& take);

 private:
  struct Row {
    std::uint32_t origin = 0;
    std::uint64_t number = 0;
    table::Contribution content;
  };

  struct Claim {
    table::Matcher::Match match;
    Row* row;
  };

  void note_label(const table::Row& row, const std::string& label);
  void require_labels_of_one_kind() const;
  void settle_partition(const CandidateSink& take);
  void index_names();
  void claim(Row& row);
  /// Returns false if the sample has been skipped.
  bool complete(Candidate& candidate, std::span<const Claim> claims);
  bool merge_repeats(Candidate& candidate, std::span<const Claim> claims);
  bool label(Candidate& candidate, const Row& row);
  [[nodiscard]] bool is_covered(std::string_view stem) const;
  [[nodiscard]] std::string place_of(const Row& row) const;
  void skip_row(const Row& row, const char* reason, const std::string& why);
  bool skip_sample(const Candidate& candidate, const char* reason, const std::string& why);

  const PackContext& context_;
  ClassList& classes_;
  Sorter sorted_;
  std::vector<Origin> origins_;
  bool has_rows_ = false;      ///< The current table.
  std::string numeric_label_;  ///< The first of each kind, with its place.
  std::string named_label_;
  std::string row_record_;
  std::string sample_record_;

  std::set<std::string, std::less<>> covered_folders_;
  std::vector<bool> left_off_folder_;  ///< By origin: whether that has been told.

  // The samples and rows of one key. The vectors keep their elements' memory beyond the counts.
  std::vector<Candidate> samples_;
  std::vector<Row> rows_;
  std::size_t sample_count_ = 0;
  std::size_t row_count_ = 0;
  std::deque<std::string> respelled_;
  table::Matcher matcher_;
  std::vector<Claim> claims_;
};

}  // namespace shard
