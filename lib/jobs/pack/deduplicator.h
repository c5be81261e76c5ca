// Deduplicator: keeps one of the samples that have the same content, for --dedup.
#pragma once

#include "dataset/split_names.h"
#include "io/sort/sorter.h"
#include "source/samples/planned_sample.h"
#include "source/samples/source_context.h"

namespace shard {

/// Prefers a held-out sample, and then the first by key. Every call may throw Error.
class Deduplicator {
 public:
  /// `context` must outlive the deduplicator.
  explicit Deduplicator(const SourceContext& context);

  void add(const Candidate& candidate, std::string_view split);
  /// Visits the samples that stay, and lists the duplicates as skipped.
  void drain(const CandidateSink& keep);

 private:
  struct QueuedCandidate {
    Candidate candidate;
    SplitKind split = SplitKind::none;
  };

  void hash_queued();
  void drop(const Candidate& duplicate, const Candidate& kept) const;

  const SourceContext& context_;
  std::vector<QueuedCandidate> queued_;
  Sorter by_digest_;
};

}  // namespace shard
