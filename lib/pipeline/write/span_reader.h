// SpanReader: fetches a batch of members from the shards that are being converted, asynchronously.
#pragma once

#include <fcntl.h>

#include "base/memory/buffer_pool.h"
#include "formats/tar/header.h"
#include "pipeline/plan/plan.h"
#include "reader/read_plan.h"
#include "source/samples/member_reader.h"

namespace shard {

/// Neighbours share one read, so a shard whose order is kept is read from start to end, however
/// small its samples are.
class SpanReader {
 public:
  /// Starts the reads. All arguments must outlive the reader.
  SpanReader(const PipelineContext& context, const ReadMethod& method,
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
      reads_.requests.push_back(container.file && !is_direct
                                    ? Request::read(*container.file, range.offset, into, range.size)
                                    : Request::read_file(*context.sources[container.source].folder,
                                                         container.path.c_str(), method.open_flags,
                                                         range.offset, into, range.size));
    }
    method.engine->start(reads_);
  }

  /// Waits for the reads. Throws Error.
  void wait() {
    reads_.wait();
    for (std::size_t i = 0; i < reads_.requests.size(); ++i) {
      const Request& request = reads_.requests[i];
      if (request.error() == 0 && request.transferred() >= request.wanted()) continue;
      const Path shard =
          context_.sources[context_.containers[plan_.ranges()[i].file].source].root();
      if (request.error() != 0) request.throw_error(shard);
      throw Error(ErrorKind::io, {.path = shard},
                  "this shard was truncated while it was being read. Run the command again");
    }
  }
  /// The payload of the next member that is not generated. Throws Error if it is damaged.
  const std::byte* take(const PlannedSample& sample, const PlannedMember& member) {
    const std::size_t number = taken_++;
    const std::span payload = buffer_.span().subspan(
        static_cast<std::size_t>(plan_.payload(number, buffer_.data()).data() - buffer_.data()),
        member.size);
    const auto is_intact = [&] {
      return plan_.verify(number, buffer_.data()) == MemberStatus::intact;
    };
    if (is_intact() || (fetch_again(context_.sources, context_.containers[member.range.container],
                                    member.range.offset, payload) &&
                        is_intact())) {
      return payload.data();
    }
    throw damaged_member(context_.sources, sample.key, member);
  }
  /// Invalidates the payloads.
  Buffer abandon() && { return std::move(buffer_); }

 private:
  const PipelineContext& context_;
  ReadPlan plan_;
  std::size_t taken_ = 0;
  Buffer buffer_;
  Transfer reads_;  // declared last: awaited before the buffer is freed
};

}  // namespace shard
