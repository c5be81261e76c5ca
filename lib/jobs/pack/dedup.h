#pragma once

#include "dataset/split_names.h"
#include "io/sort/sorter.h"
#include "pipeline/context.h"
#include "source/files/file_names.h"
#include "source/samples/candidate.h"

namespace shard {

/// Keeps one of the samples that have the same content: one that is held out if there is any, and
/// the first by key. It reads that content for the purpose. Every call may throw Error.
class Deduplicator {
 public:
  /// `context` must outlive it.
  explicit Deduplicator(const PlanContext& context);

  void add(const Candidate& candidate, std::string_view split);
  /// Visits those that stay, and lists the others as skipped.
  void drain(const CandidateSink& keep);

 private:
  struct Waiting {
    Candidate candidate;
    SplitKind split = SplitKind::none;
  };

  void digest_waiting();
  void drop(const Candidate& copy, const Candidate& kept) const;

  const PlanContext& context_;
  std::vector<Waiting> waiting_;
  Sorter by_digest_;
};

}  // namespace shard
