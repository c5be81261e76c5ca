#pragma once

#include "pipeline/plan/plan.h"
#include "pipeline/write/compatibility_check.h"
#include "pipeline/write/media_stage.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// How many shards are written at once, and with what buffers. It leaves no trace in the output.
struct WorkerLayout {
  std::size_t lanes = 1;
  std::size_t batch_bytes = 0;
  std::size_t batches_ahead = 1;
  std::size_t max_whole_sample_bytes = 0;  ///< Larger samples pass through in pieces.
  std::size_t frames_at_once = 1;
  bool decodes = false;  ///< Whether there are images to look at.
};

WorkerLayout plan_workers(const Job& job, std::size_t shards, const Plan& plan,
                          const ReadMethod& method, bool decodes);

/// Where one shard goes, and what is learnt about it.
struct ShardDestination {
  const Path& folder;
  ShardLog& notes;
  CompatibilityCheck& readers;
};

/// One thread's means to write shard after shard. Files are read straight to their place in the
/// buffer of a tar that is then written, so their payloads are never copied.
class ShardWorker {
 public:
  /// The arguments must outlive the lane.
  ShardWorker(const PackContext& context, const ReadMethod& method, const WorkerLayout& shape,
              MediaStage& images, const OutputFormat& target)
      : context_(context),
        method_(method),
        shape_(shape),
        images_(images),
        target_(target),
        reader_(context, method) {}

  /// Throws Error.
  StagedShard write(const Plan& plan, const PlannedShard& shard, const ShardDestination& to);

 private:
  struct ReadBatch;
  class PlannedSampleReader;

  void fill_batch(ReadBatch& batch, PlannedSampleReader& samples) const;
  void read_in_place(ReadBatch& batch, std::uint64_t shard_offset);
  std::optional<Skip> receive(ReadBatch& batch, const PlannedSample& sample,
                              std::vector<MemberData>& members);
  void finish_batch(ReadBatch& batch, ShardWriter& writer);
  void append(ReadBatch& batch, std::span<const PendingSample> drafts, ShardWriter& writer);
  void stream(const PlannedSample& sample, ShardWriter& writer);
  bool load_whole(const PendingSample& draft, std::vector<Buffer>& buffers);
  bool read_part(const PlannedSample& sample, const PlannedMember& member, std::uint64_t offset,
                 std::span<std::byte> into);

  const PackContext& context_;
  const ReadMethod& method_;
  const WorkerLayout& shape_;
  MediaStage& images_;
  const OutputFormat& target_;
  MemberReader reader_;
  const ShardDestination* to_ = nullptr;  ///< During write().
  BufferPool pool_;
};

}  // namespace shard
