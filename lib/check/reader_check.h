#pragma once

#include "readers/rules.h"
#include "verify/shard_reader.h"

namespace shard {

/// Applies the chosen readers' rules to a set of shards. Thread-safe.
class ReaderCheck {
 public:
  /// Judges the folders, and reads the samples from which Hugging Face takes its columns.
  /// `findings` must outlive it. Throws Error.
  ReaderCheck(Job& job, const ReadShape& shape, const ShardSet& set,
              std::span<const Reader> readers, FindingLog& findings);

  /// Extends a consumer of that shard's samples. Both must outlive the result.
  [[nodiscard]] Consumer watch(const ShardFile& shard, const Consumer& consumer) const;

 private:
  void learn_schema(Job& job, const ReadShape& shape, const ShardFile& shard);
  [[nodiscard]] std::vector<readers::Member> members_of(const SeenSample& sample) const;

  readers::Rules rules_;
};

}  // namespace shard
