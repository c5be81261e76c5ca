// Checksums each member's source bytes once, and hashes them with the sample's split and key.
#include "pipeline/write/source_digest.h"

#include <fmt/format.h>

#include "formats/common/crc32c.h"
#include "formats/common/text.h"

namespace shard {

void SourceChecksums::begin(const PlannedSample& sample) {
  sample_ = &sample;
  members_.clear();
  for (const PlannedMember& member : sample.members) {
    // The readers compare a member's bytes with the checksum that its shard records.
    const std::optional<std::uint32_t> known =
        member.is_generated() ? crc32c(as_bytes(member.content)) : member.range.crc;
    members_.push_back(known ? RunningCrc{*known, member.size} : RunningCrc{});
  }
}

void SourceChecksums::add(const PlannedMember& member, std::uint64_t offset, Bytes part) {
  if (of(member)) return;
  RunningCrc& running = members_[number_of(member)];
  running = {crc32c(part, offset == 0 ? 0 : running.crc), offset + part.size()};
}

std::optional<std::uint32_t> SourceChecksums::of(const PlannedMember& member) const {
  const RunningCrc& running = members_[number_of(member)];
  return running.bytes == member.size ? std::optional(running.crc) : std::nullopt;
}

std::uint64_t SourceChecksums::digest(std::string_view split) {
  hashed_.clear();
  put_text(hashed_, split);
  put_text(hashed_, sample_->key);
  for (const PlannedMember& member : sample_->members) {
    put_text(hashed_, member.field);
    put(hashed_, member.size, members_[number_of(member)].crc);
  }
  return hash64(hashed_, 0);
}

std::string format_digest(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

}  // namespace shard
