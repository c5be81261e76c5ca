// SpanReader: fetches a batch of members from the shards that are being converted, asynchronously.
#pragma once

#include "base/memory/buffer_pool.h"
#include "pipeline/plan/plan.h"
#include "reader/read_plan.h"
#include "source/samples/member_reader.h"

namespace shard {

/// Neighbours share one read, so a shard whose order is kept is read from start to end, however
/// small its samples are.
class SpanReader {
 public:
  /// Starts the reads. All arguments must outlive the reader.
  SpanReader(const PackContext& context, const ReadMethod& method,
             std::span<const PlannedSample> samples, BufferPool& pool);

  /// Waits for the reads. Throws Error.
  void wait();
  /// The payload of the next member that is not generated. Throws Error if it is damaged.
  const std::byte* take(const PlannedSample& sample, const PlannedMember& member);
  /// Invalidates the payloads.
  Buffer abandon() && { return std::move(buffer_); }

 private:
  const PackContext& context_;
  ReadPlan plan_;
  std::size_t taken_ = 0;
  Buffer buffer_;
  Transfer reads_;  // declared last: awaited before the buffer is freed
};

}  // namespace shard
