#pragma once

#include "compat/reader_rules.h"
#include "reader/scan/shard_scanner.h"

namespace shard {

/// Applies the chosen readers' rules to a set of shards. Thread-safe.
class ReaderCheck {
 public:
  /// Judges the folders, and reads the samples from which Hugging Face takes its columns.
  /// `findings` must outlive it. Throws Error.
  ReaderCheck(Job& job, const ScanSettings& shape, const ShardSet& set,
              std::span<const Reader> readers, FindingLog& findings);

  /// Extends a consumer of that shard's samples. Both must outlive the result.
  [[nodiscard]] SampleConsumer watch(const ShardFile& shard, const SampleConsumer& consumer) const;

 private:
  void learn_schema(Job& job, const ScanSettings& shape, const ShardFile& shard);
  [[nodiscard]] std::vector<compat::MemberView> members_of(const ScannedSample& sample) const;

  compat::ReaderRules rules_;
};

}  // namespace shard
