// MemberReader: fetches and verifies a planned member's bytes, from a loose file or an archive.
#pragma once

#include "source/files/containers.h"
#include "source/files/read_method.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// Use from one thread at a time.
class MemberReader {
 public:
  /// The arguments must outlive the reader.
  MemberReader(const Sources& sources, const Containers& containers, const ReadMethod& method)
      : sources_(sources), containers_(containers), method_(method) {}

  /// A read of the member from `offset` on, to `into`. It may overwrite the rest of that tar block
  /// and the next one; with `may_lead`, also the block before `into`.
  [[nodiscard]] Request request(const PlannedMember& member, std::uint64_t offset,
                                std::span<std::byte> into, bool may_lead = false) const;

  /// Call after the request has ended. Moves the bytes to `into`, or returns why the sample must be
  /// skipped. A member's parts must come in order. Throws Error for an I/O error or a bad archive.
  std::optional<Skip> complete(const PlannedMember& member, std::uint64_t offset,
                               std::span<std::byte> into, const Request& request);

  /// request() and complete() together, for a part of any size.
  std::optional<Skip> read(const PlannedMember& member, std::uint64_t offset,
                           std::span<std::byte> into);

 private:
  [[nodiscard]] Request unstamped_request(const PlannedMember& member, std::uint64_t offset,
                                          std::span<std::byte> into, bool may_lead) const;

  bool matches_checksum(const PlannedMember& member, std::uint64_t offset, Bytes part);

  const Sources& sources_;
  const Containers& containers_;
  const ReadMethod& method_;
  FileStamp stamp_{};      ///< Of the file that is being read in parts.
  std::uint32_t crc_ = 0;  ///< Of that file's parts so far.
};

/// The Error for a member of a shard that does not match its checksum.
Error damaged_member(const Sources& sources, std::string_view key, const PlannedMember& member);

/// Reads a damaged range of a container once more, if that is in a store. Returns whether it did.
bool fetch_again(const Sources& sources, const Container& container, std::uint64_t offset,
                 std::span<std::byte> into);

}  // namespace shard
