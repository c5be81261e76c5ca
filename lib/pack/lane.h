#pragma once

#include "pack/image_stage.h"
#include "pack/plan.h"
#include "pack/planned_sample.h"
#include "pack/reader_watch.h"

namespace shard {

/// How many shards are written at once, and with what buffers. It leaves no trace in the output.
struct LaneShape {
  std::size_t lanes = 1;
  std::size_t batch_bytes = 0;
  std::size_t batches_ahead = 1;
  std::size_t max_whole_sample_bytes = 0;  ///< Larger samples pass through in pieces.
  std::size_t frames_at_once = 1;
  bool decodes = false;  ///< Whether there are images to look at.
};

LaneShape shape_lanes(const Job& job, std::size_t shards, const Plan& plan,
                      const ReadMethod& method, bool decodes);

/// Where one shard goes, and what is learnt about it.
struct Destination {
  const Path& folder;
  ShardNotes& notes;
  ReaderWatch& readers;
};

/// One thread's means to write shard after shard. Files are read straight to their place in the
/// buffer of a tar that is then written, so their payloads are never copied.
class Lane {
 public:
  /// The arguments must outlive the lane.
  Lane(const PackContext& context, const ReadMethod& method, const LaneShape& shape,
       ImageStage& images, const Target& target)
      : context_(context),
        method_(method),
        shape_(shape),
        images_(images),
        target_(target),
        reader_(context, method) {}

  /// Throws Error.
  StagedShard write(const Plan& plan, const PlannedShard& shard, const Destination& to);

 private:
  struct Batch;
  class Samples;

  void fill_batch(Batch& batch, Samples& samples) const;
  void read_in_place(Batch& batch, std::uint64_t shard_offset);
  std::optional<Skip> receive(Batch& batch, const PlannedSample& sample,
                              std::vector<MemberData>& members);
  void finish_batch(Batch& batch, ShardWriter& writer);
  void append(Batch& batch, std::span<const Draft> drafts, ShardWriter& writer);
  void stream(const PlannedSample& sample, ShardWriter& writer);
  bool load_whole(const Draft& draft, std::vector<Buffer>& buffers);
  bool read_part(const PlannedSample& sample, const PlannedMember& member, std::uint64_t offset,
                 std::span<std::byte> into);

  const PackContext& context_;
  const ReadMethod& method_;
  const LaneShape& shape_;
  ImageStage& images_;
  const Target& target_;
  MemberReader reader_;
  const Destination* to_ = nullptr;  ///< During write().
  BufferPool pool_;
};

}  // namespace shard
