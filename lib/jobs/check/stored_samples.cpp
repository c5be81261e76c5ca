// Turns scanned samples into SampleInputs, and inspects each batch in parallel.
#include "jobs/check/stored_samples.h"

namespace shard {

bool StoredSamples::wants(const ScannedMember& member) const {
  return auditor_.inspector().wants(member.field, member.size(),
                                    [&] { return shard_.at(member.extent.offset); });
}

void StoredSamples::add(const ScannedSample& sample) {
  constexpr std::size_t stored_batch_bytes = 2 << 20;
  audit::SampleInput& input = waiting_.emplace_back(prototype_);
  input.name = sample.key;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    ScannedMember& member = sample.members[i];
    if (!auditor_.config().verdicts_file.empty()) input.aliases.push_back(sample.source_of(i));
    audit::MemberInput& own = input.members.emplace_back(
        std::string(member.field), shard_.at(member.extent.offset, sample.key), member.size(),
        member.extent.offset);
    if (wants(member)) own.content = payloads_.emplace_back(std::move(member.payload));
    waiting_bytes_ += own.content.value_or("").size() + (2 * sizeof own);
  }
  if (waiting_bytes_ >= stored_batch_bytes) flush();
}

void StoredSamples::flush() {
  parallel_each(waiting_.size(), 1, [&](std::size_t i) { auditor_.add(waiting_[i]); });
  waiting_.clear();
  payloads_.clear();
  waiting_bytes_ = 0;
}

}  // namespace shard
