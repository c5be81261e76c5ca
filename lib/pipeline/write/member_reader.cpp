#include "pipeline/write/member_reader.h"

#include <fcntl.h>

#include <algorithm>

#include "formats/archive/zip.h"
#include "formats/common/crc32c.h"
#include "formats/tar/header.h"
#include "source/archive/in_place.h"
#include "source/archive/open_archives.h"

namespace shard {
namespace {

/// A large part is read in pieces of this size at once.
constexpr std::size_t max_request_bytes = 1 << 20;

Skip changed() {
  return {.reason = "changed", .message = "it changed while the dataset was being packed"};
}

}  // namespace

Error damaged_member(const PackContext& context, std::string_view key,
                     const PlannedMember& member) {
  const Path shard = context.sources[member.source].root();
  return {ErrorKind::data,
          {shard, shard.filename(), std::string(key), member.place.offset},
          "its " + member.field +
              " member does not match its checksum; restore the shard from a "
              "copy. `shardpack repair` saves what is intact"};
}

FileProbe probe_of(const PackContext& context, const PlannedMember& member) {
  if (member.place.is_loose()) return {context.sources[member.source].folder.get(), member.path};
  // Listing an archive has brought its members' ends into the cache.
  const std::uint64_t middle = member.place.offset + (member.size / 2);
  const Container& container = context.containers[member.place.container];
  if (container.path.empty()) return {container.file.get(), "", middle};
  return {context.sources[container.source].folder.get(), container.path, middle};
}

Request MemberReader::request(const PlannedMember& member, std::uint64_t offset,
                              std::span<std::byte> into, bool may_lead) const {
  return plain_request(member, offset, into, may_lead).stamped();
}

Request MemberReader::plain_request(const PlannedMember& member, std::uint64_t offset,
                                    std::span<std::byte> into, bool may_lead) const {
  if (member.place.is_loose()) {
    // A file's last read asks for more than was planned, which shows whether the file has grown.
    const bool is_last = offset + into.size() == member.size;
    return Request::read_file(context_.sources[member.source].folder->descriptor(),
                              member.path.c_str(), method_.open_flags, offset,
                              {into.data(), is_last ? tar::padded(into.size() + 1) : into.size()},
                              into.size());
  }
  const Container& container = context_.containers[member.place.container];
  const std::uint64_t at = member.place.offset + offset;
  const int folder = context_.sources[container.source].folder->descriptor();
  // A direct read takes whole blocks. A zip's members lie off that grid, so they land a little
  // early.
  const std::size_t lead = at % tar::block_bytes;
  if (container.path.empty() || (method_.open_flags & O_DIRECT) == 0 || (lead > 0 && !may_lead)) {
    if (container.file) return Request::read(container.file->descriptor(), at, into, into.size());
    return Request::read_file(folder, container.path.c_str(), method_.open_flags & ~O_DIRECT, at,
                              into, into.size());
  }
  return Request::read_file(
      folder, container.path.c_str(), method_.open_flags, at - lead,
      {into.data() - (lead > 0 ? tar::block_bytes : 0), tar::padded(lead + into.size())},
      lead + into.size());
}

std::optional<Skip> MemberReader::complete(const PlannedMember& member, std::uint64_t offset,
                                           std::span<std::byte> into, const Request& request) {
  if (request.error() != 0) {
    const auto kind = member.place.is_loose() ? entry_kind_for(request.error()) : std::nullopt;
    if (kind) return skip_for(*kind);
    throw io_error(context_.locate(member).path, "read it", request.error());
  }
  if (member.place.is_loose()) {
    // A write sets a file's time before its bytes, so the time after the read vouches for them.
    if (offset == 0) stamp_ = {member.size, member.modified, request.stamp().inode};
    const bool is_as_planned = request.transferred() == into.size() && request.stamp() == stamp_;
    return is_as_planned ? std::nullopt : std::optional(changed());
  }

  archive::require_unchanged(context_.sources, context_.containers[member.place.container],
                             request.stamp());
  const std::size_t lead = request.wanted() - into.size();
  if (request.transferred() < request.wanted()) {
    throw Error(ErrorKind::io, context_.locate(member),
                "its archive was cut while it was being packed; run again");
  }
  if (lead > 0) std::memmove(into.data(), into.data() - tar::block_bytes + lead, into.size());
  compare_checksum(member, offset, into);
  return std::nullopt;
}

void MemberReader::compare_checksum(const PlannedMember& member, std::uint64_t offset, Bytes part) {
  const ContainerRange& place = member.place;
  if (!place.zip_crc && !place.crc) return;
  crc_ = (place.crc ? crc32c : zip::crc32)(part, offset == 0 ? 0 : crc_);
  if (offset + part.size() < member.size || crc_ == (place.crc ? place.crc : place.zip_crc)) return;
  throw place.crc ? damaged_member(context_, {}, member)
                  : archive::zip_mismatch(context_.locate(member).path);
}

std::optional<Skip> MemberReader::read(const PlannedMember& member, std::uint64_t offset,
                                       std::span<std::byte> into) {
  const auto piece = [&](std::size_t number) {
    const std::span rest = into.subspan(number * max_request_bytes);
    return rest.first(std::min(rest.size(), max_request_bytes));
  };
  const std::size_t pieces = std::max<std::size_t>(divide_up(into.size(), max_request_bytes), 1);
  Transfer reads;
  for (std::size_t i = 0; i < pieces; ++i)
    reads.requests.push_back(request(member, offset + (i * max_request_bytes), piece(i)));
  method_.engine->start(reads);
  reads.wait();
  for (std::size_t i = 0; i < pieces; ++i) {
    if (auto why = complete(member, offset + (i * max_request_bytes), piece(i), reads.requests[i]))
      return why;
  }
  return std::nullopt;
}

}  // namespace shard
