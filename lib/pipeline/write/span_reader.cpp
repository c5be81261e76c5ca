// Submits the ranges of a ReadPlan to the I/O engine.
#include "pipeline/write/span_reader.h"

#include <fcntl.h>

#include "formats/tar/header.h"

namespace shard {

SpanReader::SpanReader(const PackContext& context, const ReadMethod& method,
                       std::span<const PlannedSample> samples, BufferPool& pool)
    : context_(context),
      // The largest gap between neighbours is padding, a pax header and a header.
      plan_(tar::block_bytes, 4 * tar::block_bytes) {
  for (const PlannedSample& sample : samples) {
    for (const PlannedMember& member : sample.members) {
      if (!member.is_generated())
        plan_.add({member.range.offset, member.size, member.range.crc.value_or(0)},
                  member.range.container);
    }
  }
  if (plan_.ranges().empty()) return;
  buffer_ = pool.take(plan_.buffer_bytes());
  for (const ReadPlan::ReadRange& range : plan_.ranges()) {
    const Container& container = context.containers[range.file];
    const std::span into = buffer_.span().subspan(range.buffer_offset, range.buffer_bytes);
    const bool is_direct = !container.path.empty() && (method.open_flags & O_DIRECT) != 0;
    reads_.requests.push_back(
        container.file && !is_direct
            ? Request::read(container.file->descriptor(), range.offset, into, range.size)
            : Request::read_file(context.sources[container.source].folder->descriptor(),
                                 container.path.c_str(), method.open_flags, range.offset, into,
                                 range.size));
  }
  method.engine->start(reads_);
}

void SpanReader::wait() {
  reads_.wait();
  for (std::size_t i = 0; i < reads_.requests.size(); ++i) {
    const Request& request = reads_.requests[i];
    if (request.error() == 0 && request.transferred() >= request.wanted()) continue;
    const Path shard = context_.sources[context_.containers[plan_.ranges()[i].file].source].root();
    if (request.error() != 0) throw io_error(shard, "read it", request.error());
    throw Error(ErrorKind::io, {.path = shard}, "it was cut while it was being read; run again");
  }
}

const std::byte* SpanReader::take(const PlannedSample& sample, const PlannedMember& member) {
  if (plan_.verify(taken_, buffer_.data()) != MemberStatus::intact)
    throw damaged_member(context_.sources, sample.key, member);
  return plan_.payload(taken_++, buffer_.data()).data();
}

}  // namespace shard
