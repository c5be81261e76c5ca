#pragma once

#include "pipeline/context.h"
#include "source/files/read_method.h"

namespace shard {

/// How a planned member's bytes are fetched, from a loose file or from an archive. For one thread.
class MemberReader {
 public:
  /// The arguments must outlive it.
  MemberReader(const PackContext& context, const ReadMethod& method)
      : context_(context), method_(method) {}

  /// A read of the member from `offset` on, to `into`. It may overwrite the rest of that tar block
  /// and the next one; with `may_lead`, also the block before `into`.
  [[nodiscard]] Request request(const PlannedMember& member, std::uint64_t offset,
                                std::span<std::byte> into, bool may_lead = false) const;

  /// After that read: puts the bytes in their place, or tells why the sample must be skipped. A
  /// member's parts must come in order. Throws Error for an I/O error or a damaged archive.
  std::optional<Skip> complete(const PlannedMember& member, std::uint64_t offset,
                               std::span<std::byte> into, const Request& request);

  /// Both steps, for a part of any size.
  std::optional<Skip> read(const PlannedMember& member, std::uint64_t offset,
                           std::span<std::byte> into);

 private:
  [[nodiscard]] Request plain_request(const PlannedMember& member, std::uint64_t offset,
                                      std::span<std::byte> into, bool may_lead) const;

  void compare_checksum(const PlannedMember& member, std::uint64_t offset, Bytes part);

  const PackContext& context_;
  const ReadMethod& method_;
  FileStamp stamp_{};      ///< Of the file that is being read in parts.
  std::uint32_t crc_ = 0;  ///< Of its parts so far.
};

/// The Error for a member of a shard that does not match its checksum.
Error damaged_member(const PackContext& context, std::string_view key, const PlannedMember& member);

/// Where a member's bytes lie, for choose_read_method().
FileProbe probe_of(const PackContext& context, const PlannedMember& member);

}  // namespace shard
