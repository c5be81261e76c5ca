#include "pipeline/write/span_reader.h"

#include <fcntl.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

/// Padding, a pax header and a header.
constexpr std::uint64_t max_gap_bytes = 4 * tar::block_bytes;

}  // namespace

SpanReader::SpanReader(const PackContext& context, const ReadMethod& method,
                       std::span<const PlannedSample> samples, BufferPool& pool)
    : context_(context) {
  for (const PlannedSample& sample : samples) {
    for (const PlannedMember& member : sample.members) {
      if (!member.is_generated()) add(member);
    }
  }
  if (spans_.empty()) return;
  const auto room_of = [](const Span& span) { return tar::padded(span.end - span.begin + 1); };
  buffer_ = pool.take(spans_.back().place + room_of(spans_.back()));
  for (const Span& span : spans_) {
    const Container& container = context.containers[span.container];
    const std::span into = buffer_.span().subspan(span.place, room_of(span));
    const bool is_direct = !container.path.empty() && (method.open_flags & O_DIRECT) != 0;
    reads_.requests.push_back(
        container.file && !is_direct
            ? Request::read(container.file->descriptor(), span.begin, into, span.end - span.begin)
            : Request::read_file(context.sources[container.source].folder->descriptor(),
                                 container.path.c_str(), method.open_flags, span.begin, into,
                                 span.end - span.begin));
  }
  method.engine->start(reads_);
}

/// Spans begin on a block, in the file and in the buffer, as direct reads require.
void SpanReader::add(const PlannedMember& member) {
  const std::uint64_t offset = member.place.offset;
  if (spans_.empty() || spans_.back().container != member.place.container ||
      offset < spans_.back().begin || offset > spans_.back().end + max_gap_bytes) {
    const Span last = spans_.empty() ? Span() : spans_.back();
    spans_.push_back({member.place.container, offset - (offset % tar::block_bytes), offset,
                      last.place + tar::padded(last.end - last.begin + 1)});
  }
  Span& span = spans_.back();
  span.end = std::max(span.end, offset + member.size);
  places_.push_back(span.place + (offset - span.begin));
}

void SpanReader::wait() {
  reads_.wait();
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    const Request& request = reads_.requests[i];
    if (request.error() == 0 && request.transferred() >= request.wanted()) continue;
    const Path shard = context_.sources[context_.containers[spans_[i].container].source].root();
    if (request.error() != 0) throw io_error(shard, "read it", request.error());
    throw Error(ErrorKind::io, {.path = shard}, "it was cut while it was being read; run again");
  }
}

const std::byte* SpanReader::take(const PlannedSample& sample, const PlannedMember& member) {
  const std::byte* payload = buffer_.data() + places_[taken_++];
  if (crc32c({payload, member.size}) != member.place.crc)
    throw damaged_member(context_, sample.key, member);
  return payload;
}

}  // namespace shard
