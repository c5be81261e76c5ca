#pragma once

#include "io/appender.h"
#include "pipeline/write/member_reader.h"

namespace shard {

/// Fetches a batch of members that lie in shards. Neighbours share one read, so a shard whose order
/// is kept is read from start to end, however small its samples are.
class SpanReader {
 public:
  /// Starts the reads. All arguments must outlive it.
  SpanReader(const PackContext& context, const ReadMethod& method,
             std::span<const PlannedSample> samples, BufferPool& pool);

  /// Waits for the reads. Throws Error.
  void wait();
  /// The payload of the next member that is not generated. Throws Error unless it is as planned.
  const std::byte* take(const PlannedSample& sample, const PlannedMember& member);
  /// Ends the payloads' life.
  Buffer give_up() && { return std::move(buffer_); }

 private:
  struct Span {
    std::uint32_t container = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::size_t place = 0;  ///< In the buffer.
  };

  void add(const PlannedMember& member);

  const PackContext& context_;
  std::vector<Span> spans_;
  std::vector<std::size_t> places_;
  std::size_t taken_ = 0;
  Buffer buffer_;
  Transfer reads_;  // after the buffer, which they fill
};

}  // namespace shard
