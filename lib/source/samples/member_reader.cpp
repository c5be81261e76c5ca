// Builds the read requests for a member, and checks that its file is still as it was planned.
#include "source/samples/member_reader.h"

#include <fcntl.h>

#include <algorithm>

#include "formats/archive/zip.h"
#include "formats/common/crc32c.h"
#include "formats/tar/header.h"
#include "source/archive/in_place.h"
#include "source/archive/open_archives.h"

namespace shard {
namespace {

/// A large range is read as concurrent requests of this size.
constexpr std::size_t max_request_bytes = 1 << 20;

}  // namespace

Error damaged_member(const Sources& sources, std::string_view key, const PlannedMember& member) {
  const Path shard = sources[member.source].root();
  return {ErrorKind::data,
          {shard, shard.filename(), std::string(key), member.range.offset},
          "the field " + member.field +
              " of this sample does not match its checksum. Restore the shard from a backup, or "
              "use `shardpack repair` to save the intact samples"};
}

bool fetch_again(const Sources& sources, const Container& container, std::uint64_t offset,
                 std::span<std::byte> into) {
  const File& folder = *sources[container.source].folder;
  if (container.path.empty() || folder.remote() == nullptr) return false;
  return File::open(folder.path() / container.path).read_some(offset, into) == into.size();
}

Request MemberReader::request(const PlannedMember& member, std::uint64_t offset,
                              std::span<std::byte> into, bool may_lead) const {
  return unstamped_request(member, offset, into, may_lead).stamped();
}

Request MemberReader::unstamped_request(const PlannedMember& member, std::uint64_t offset,
                                        std::span<std::byte> into, bool may_lead) const {
  if (member.range.is_loose()) {
    // A file's last read asks for more than was planned, which shows whether the file has grown.
    const bool is_last = offset + into.size() == member.size;
    return Request::read_file(
        *sources_[member.source].folder, member.path.c_str(), method_.open_flags, offset,
        {into.data(), is_last ? tar::padded(into.size() + 1) : into.size()}, into.size());
  }
  const Container& container = containers_[member.range.container];
  const std::uint64_t at = member.range.offset + offset;
  const File& folder = *sources_[container.source].folder;
  // A direct read takes whole blocks. Zip members are not aligned, so they are read to just before
  // `into`, and complete() moves them.
  const std::size_t lead = at % tar::block_bytes;
  if (container.path.empty() || folder.remote() != nullptr ||
      (method_.open_flags & O_DIRECT) == 0 || (lead > 0 && !may_lead)) {
    if (container.file) return Request::read(*container.file, at, into, into.size());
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
    const auto kind = member.range.is_loose() ? entry_kind_for(request.error()) : std::nullopt;
    if (kind) return skip_for(*kind);
    request.throw_error(locate(sources_, member).path);
  }
  if (member.range.is_loose()) {
    // A write sets a file's time before its bytes, so an unchanged time proves unchanged bytes.
    if (offset == 0) stamp_ = {member.size, member.modified, request.stamp().inode};
    if (request.transferred() == into.size() && request.stamp() == stamp_) return std::nullopt;
    return Skip{.reason = "changed",
                .message = "this file changed while the dataset was being packed"};
  }

  archive::require_unchanged(sources_, containers_[member.range.container], request.stamp());
  const std::size_t lead = request.wanted() - into.size();
  if (request.transferred() < request.wanted()) {
    throw Error(ErrorKind::io, locate(sources_, member),
                "the archive that contains this file was truncated while it was being packed. Run "
                "the command again");
  }
  if (lead > 0) std::memmove(into.data(), into.data() - tar::block_bytes + lead, into.size());
  const std::uint32_t crc_before = crc_;
  if (matches_checksum(member, offset, into)) return std::nullopt;
  if (fetch_again(sources_, containers_[member.range.container], member.range.offset + offset,
                  into)) {
    crc_ = crc_before;
    if (matches_checksum(member, offset, into)) return std::nullopt;
  }
  throw member.range.crc ? damaged_member(sources_, {}, member)
                         : archive::zip_mismatch(locate(sources_, member).path);
}

bool MemberReader::matches_checksum(const PlannedMember& member, std::uint64_t offset, Bytes part) {
  const ContainerRange& range = member.range;
  if (!range.zip_crc && !range.crc) return true;
  crc_ = (range.crc ? crc32c : zip::crc32)(part, offset == 0 ? 0 : crc_);
  return offset + part.size() < member.size || crc_ == (range.crc ? range.crc : range.zip_crc);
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
