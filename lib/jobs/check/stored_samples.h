#pragma once

#include <deque>

#include "jobs/audit/auditor.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// Hands one shard's samples to the auditor as they go by. They are gathered a few megabytes at a
/// time, so that idle threads can help even if there is only one shard.
class StoredSamples {
 public:
  /// `number` is the shard's in its set. The other arguments must outlive it.
  StoredSamples(audit::Auditor& auditor, const ShardFile& shard, std::size_t number, bool is_other)
      : auditor_(auditor),
        shard_(shard),
        blank_{.split = shard.split(),
               .shard = static_cast<std::uint32_t>(number),
               .is_other = is_other} {}

  /// Whether add() needs this member's payload. Throws Error if memory does not allow it.
  [[nodiscard]] bool wants(const ScannedMember& member) const;
  /// Takes the payloads out of `sample`.
  void add(const ScannedSample& sample);
  /// To be called after the last add().
  void flush();

 private:
  audit::Auditor& auditor_;
  const ShardFile& shard_;
  audit::SampleInput blank_;
  std::vector<audit::SampleInput> waiting_;
  std::deque<std::string> payloads_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace shard
