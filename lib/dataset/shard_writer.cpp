#include "dataset/shard_writer.h"

#include <algorithm>

#include "formats/tar/header.h"

namespace shard {

ShardWriter::ShardWriter(Engines& engines, BufferPool& pool, Path folder, std::string name,
                         std::string split, std::uint64_t expected_bytes)
    : pool_(pool),
      folder_(std::move(folder)),
      name_(std::move(name)),
      split_(std::move(split)),
      file_(File::create(folder_ / staged_name(name_))),
      appender_(engines.choose(file_.lives_in_memory()), file_, pool) {
  // Allocating page cache costs more than the copy into it, and evicts data that others want.
  if (!file_.lives_in_memory() && file_.bypass_cache()) file_.reserve(expected_bytes);
}

std::byte* ShardWriter::put_header(std::byte* at, std::string_view key, const MemberData& member,
                                   Extent& extent) {
  member_name_.assign(key).append(1, '.').append(member.field);
  tar::write_header(at, member_name_, member.size);
  const std::size_t bytes = tar::header_bytes(member.size);
  crc_.begin_part();
  crc_.update({at, bytes});
  extent = {.offset = member_start_ + bytes, .size = member.size, .header_crc = crc_.part()};
  crc_.begin_part();
  return at + bytes;
}

std::byte* ShardWriter::put_padding(std::byte* at, Extent& extent) {
  extent.crc = crc_.part();
  const std::size_t bytes = tar::padded(extent.size) - extent.size;
  std::memset(at, 0, bytes);
  crc_.update_zeros(bytes);
  member_start_ = extent.end();
  return at + bytes;
}

void ShardWriter::append(Buffer buffer, std::size_t begin, std::span<const SampleData> samples) {
  std::byte* const start = buffer.data() + begin;
  std::byte* at = start;
  for (const SampleData& sample : samples) {
    index_.add_sample(sample.key);
    for (const MemberData& member : sample.members) {
      Extent extent;
      at = put_header(at, sample.key, member, extent);
      if (member.payload != at && member.size > 0) std::memmove(at, member.payload, member.size);
      crc_.update({at, member.size});
      at = put_padding(at + member.size, extent);
      index_.add_member(member.field, member.source, extent, member.picture);
    }
  }
  appender_.append(std::move(buffer), {start, at});
}

bool ShardWriter::append_streamed(const SampleData& sample, std::size_t piece_bytes,
                                  const Fill& fill) {
  Appender::Mark mark = appender_.mark();
  const PartedCrc crc_at_mark = crc_;
  std::vector<Extent> extents;
  for (std::size_t number = 0; number < sample.members.size(); ++number) {
    const std::optional<Extent> extent = stream_member(sample, number, piece_bytes, fill);
    if (!extent) {
      appender_.rewind(std::move(mark));
      crc_ = crc_at_mark;
      member_start_ = size();
      return false;
    }
    extents.push_back(*extent);
  }
  index_.add_sample(sample.key);
  for (std::size_t number = 0; number < extents.size(); ++number) {
    const MemberData& member = sample.members[number];
    index_.add_member(member.field, member.source, extents[number], member.picture);
  }
  return true;
}

std::optional<Extent> ShardWriter::stream_member(const SampleData& sample, std::size_t number,
                                                 std::size_t piece_bytes, const Fill& fill) {
  const MemberData& member = sample.members[number];
  piece_bytes = round_up(piece_bytes, page_bytes);
  Extent extent;
  for (std::uint64_t offset = 0; offset == 0 || offset < member.size; offset += piece_bytes) {
    Buffer buffer = pool_.take(piece_bytes + buffer_slack_bytes);
    std::byte* const start = buffer.data() + (size() % page_bytes);
    std::byte* at = offset == 0 ? put_header(start, sample.key, member, extent) : start;
    const std::span piece(at, std::min<std::uint64_t>(piece_bytes, member.size - offset));
    if (!fill(number, offset, piece)) return std::nullopt;
    crc_.update(piece);
    at += piece.size();
    if (offset + piece.size() == member.size) at = put_padding(at, extent);
    appender_.append(std::move(buffer), {start, at});
  }
  return extent;
}

StagedShard ShardWriter::commit() {
  Buffer buffer = pool_.take(tar::trailer_bytes + buffer_slack_bytes);
  const std::span trailer = buffer.span().first(tar::trailer_bytes);
  std::ranges::fill(trailer, std::byte{0});
  crc_.update(trailer);
  appender_.append(std::move(buffer), trailer);
  appender_.finish();
  return stage_indexes(folder_, name_, split_, index_.finish(size(), crc_.whole()));
}

}  // namespace shard
