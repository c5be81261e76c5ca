// StoredSamples: passes one shard's samples to the auditor while the shard is read.
#pragma once

#include <deque>

#include "jobs/audit/auditor.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// Gathers a few megabytes at a time, so that idle threads can help even with a single shard.
class StoredSamples {
 public:
  /// `number` is the shard's index in its set. `auditor` and `shard` must outlive this object.
  StoredSamples(audit::Auditor& auditor, const ShardFile& shard, std::size_t number, bool is_other)
      : auditor_(auditor),
        shard_(shard),
        prototype_{.split = shard.split(),
                   .shard = static_cast<std::uint32_t>(number),
                   .is_other = is_other} {}

  /// Whether add() needs this member's payload. Throws Error if memory does not allow it.
  [[nodiscard]] bool wants(const ScannedMember& member) const;
  /// Takes the payloads out of `sample`.
  void add(const ScannedSample& sample);
  /// Call after the last sample.
  void flush();

 private:
  audit::Auditor& auditor_;
  const ShardFile& shard_;
  audit::SampleInput prototype_;
  std::vector<audit::SampleInput> waiting_;
  std::deque<std::string> payloads_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace shard
