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

  /// Whether add() needs this member's payload. Throws Error if it does not fit in memory.
  [[nodiscard]] bool wants(const ScannedMember& member) const {
    return auditor_.inspector().wants(member.field, member.size(), false,
                                      [&] { return shard_.at(member.extent.offset); });
  }
  /// Takes each payload in pieces, as SampleConsumer::on_piece does, to validate audio and video.
  void add_piece(const ScannedMember& member, std::uint64_t offset, std::string_view piece) {
    if (offset == 0 && auditor_.config().validates_media && is_recording_field(member.field))
      streamed_.insert_or_assign(member.extent.offset,
                                 RecordingValidator(member.field, member.size()));
    if (const auto found = streamed_.find(member.extent.offset); found != streamed_.end())
      found->second.feed(piece);
  }
  /// Takes the payloads out of `sample`.
  void add(const ScannedSample& sample) {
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
      if (const auto found = streamed_.find(own.offset); found != streamed_.end() && own.size > 0)
        own.streamed = std::make_shared<MediaResult>(found->second.result());
      if (sample.index != nullptr)
        own.recorded = sample.index->media(sample.index->first_member(sample.number) + i);
      waiting_bytes_ += own.content.value_or("").size() + (2 * sizeof own);
    }
    streamed_.clear();
    if (waiting_bytes_ >= stored_batch_bytes) flush();
  }
  /// Call after the last sample.
  void flush() {
    parallel_each(waiting_.size(), 1, [&](std::size_t i) { auditor_.add(waiting_[i]); });
    waiting_.clear();
    payloads_.clear();
    waiting_bytes_ = 0;
  }

 private:
  audit::Auditor& auditor_;
  const ShardFile& shard_;
  audit::SampleInput prototype_;
  std::vector<audit::SampleInput> waiting_;
  std::deque<std::string> payloads_;
  std::map<std::uint64_t, RecordingValidator> streamed_;  ///< By offset.
  std::size_t waiting_bytes_ = 0;
};

}  // namespace shard
