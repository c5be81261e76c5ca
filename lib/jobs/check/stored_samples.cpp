#include "jobs/check/stored_samples.h"

#include "source/files/file_names.h"

namespace shard {
namespace {

constexpr std::size_t stored_batch_bytes = 2 << 20;

}  // namespace

bool StoredSamples::wants(const ScannedMember& member) const {
  return auditor_.inspector().wants(member.field, member.size(),
                                    [&] { return shard_.at(member.extent.offset); });
}

void StoredSamples::add(const ScannedSample& sample) {
  const audit::AuditConfig& config = auditor_.config();
  audit::SampleInput& subject = waiting_.emplace_back(blank_);
  subject.name = sample.key;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    ScannedMember& member = sample.members[i];
    if (!config.verdicts_file.empty()) subject.aliases.push_back(sample.source_of(i));
    audit::MemberInput& own = subject.members.emplace_back(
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
