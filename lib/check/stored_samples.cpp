#include "check/stored_samples.h"

#include "source/names.h"

namespace shard {
namespace {

constexpr std::size_t stored_batch_bytes = 2 << 20;

}  // namespace

bool StoredSamples::wants(const SeenMember& member) const {
  return auditor_.inspector().wants(member.field, member.size(),
                                    [&] { return shard_.at(member.extent.offset); });
}

void StoredSamples::add(const SeenSample& sample) {
  const audit::Brief& brief = auditor_.brief();
  audit::Subject& subject = waiting_.emplace_back(blank_);
  subject.name = sample.key;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    SeenMember& member = sample.members[i];
    if (!brief.verdicts_file.empty()) subject.aliases.push_back(sample.source_of(i));
    audit::SubjectMember& own = subject.members.emplace_back(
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
