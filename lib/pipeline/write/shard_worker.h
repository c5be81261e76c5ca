// ShardWorker: one thread that writes planned shards, one after another.
#pragma once

#include "pipeline/write/compatibility_check.h"
#include "pipeline/write/media_stage.h"
#include "pipeline/write/source_digest.h"

namespace shard {

/// How many shards are written at once, and with what buffers. It does not affect the output.
struct WorkerLayout {
  std::size_t workers = 1;
  std::size_t batch_bytes = 0;
  std::size_t batches_ahead = 1;
  std::size_t max_whole_sample_bytes = 0;  ///< Larger samples pass through in pieces.
  std::size_t frames_at_once = 1;
  bool validates_media = false;  ///< Whether the media stage has anything to do.
};

WorkerLayout plan_workers(const Job& job, std::size_t shards, const Plan& plan,
                          const ReadMethod& method, bool validates_media);

/// Where one shard goes, and where its findings are collected.
struct ShardDestination {
  const Path& folder;
  ShardLog& log;
  CompatibilityCheck& compatibility;
  RemoteStaging* remote = nullptr;  ///< For a dataset in a store.
};

/// Files are read straight to their offsets in the buffer of a tar, so payloads are never copied.
class ShardWorker {
 public:
  /// The arguments must outlive the worker.
  ShardWorker(const PipelineContext& context, const ReadMethod& method, const WorkerLayout& layout,
              MediaStage& media, const OutputFormat& target)
      : context_(context),
        method_(method),
        layout_(layout),
        media_(media),
        target_(target),
        reader_(context.sources, context.containers, method) {}

  /// Throws Error.
  StagedShard write(const Plan& plan, const PlannedShard& shard, const ShardDestination& to);
  /// Reads the shard's sources as write() does, to fill in `log`, and writes nothing. The layout
  /// must not validate media. Throws Error.
  void read(const Plan& plan, const PlannedShard& shard, ShardLog& log);

 private:
  struct ReadBatch;

  void process(const Plan& plan, const PlannedShard& shard);
  void read_in_place(ReadBatch& batch, std::uint64_t shard_offset);
  std::optional<Skip> receive(ReadBatch& batch, const PlannedSample& sample,
                              std::vector<MemberData>& members);
  void finish_batch(ReadBatch& batch);
  void append(ReadBatch& batch, std::span<const PendingSample> pending);
  void stream(const PlannedSample& sample);
  bool write_streamed(const PlannedSample& sample, SourceChecksums& checksums);
  bool validate_and_stream(PendingSample& item, const ShardWriter::Fill& fill);
  bool read_through(const PendingSample& item, const ShardWriter::Fill& fill);
  std::optional<Skip> read_part(const PlannedMember& member, std::uint64_t offset,
                                std::span<std::byte> into, SourceChecksums& checksums);
  [[nodiscard]] std::size_t piece_bytes() const {
    return layout_.max_whole_sample_bytes / page_bytes * page_bytes;
  }

  const PipelineContext& context_;
  const ReadMethod& method_;
  const WorkerLayout& layout_;
  MediaStage& media_;
  const OutputFormat& target_;
  MemberReader reader_;
  BufferPool pool_;

  // Of the current shard. The last two are null if it is only read.
  std::string_view split_;
  ShardLog* log_ = nullptr;
  CompatibilityCheck* compatibility_ = nullptr;
  ShardWriter* writer_ = nullptr;
};

}  // namespace shard
