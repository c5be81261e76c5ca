// ReaderCheck: applies the compatibility rules of the readers in --reader to a set of shards.
#pragma once

#include "compat/reader_rules.h"
#include "reader/scan/shard_scanner.h"

namespace shard {

/// Thread-safe.
class ReaderCheck {
 public:
  /// Checks the file names, and reads the samples from which Hugging Face infers its columns.
  /// `findings` must outlive this object. Throws Error.
  ReaderCheck(Job& job, const ScanSettings& settings, const ShardSet& set,
              std::span<const Reader> readers, FindingLog& findings);

  /// Wraps `consumer` so that the rules see the shard too. Both arguments must outlive the result.
  [[nodiscard]] SampleConsumer watch(const ShardFile& shard, const SampleConsumer& consumer) const;

 private:
  void learn_schema(Job& job, const ScanSettings& settings, const ShardFile& shard);
  [[nodiscard]] bool wants(const ScannedMember& member) const {
    return rules_.wants_payload(member.field, member.extent.size);
  }
  [[nodiscard]] std::vector<compat::MemberView> members_of(const ScannedSample& sample) const;

  compat::ReaderRules rules_;
};

}  // namespace shard
