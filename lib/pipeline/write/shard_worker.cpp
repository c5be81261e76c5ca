#include "pipeline/write/shard_worker.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "formats/compress/frames.h"
#include "formats/tar/header.h"
#include "parquet/component.h"
#include "pipeline/write/span_reader.h"

namespace shard {
namespace {

/// With its slack, one huge page.
constexpr std::size_t queued_batch_bytes = (2 << 20) - ShardWriter::buffer_slack_bytes;
/// Small enough to stay in a core's own cache from its read to its write.
constexpr std::size_t inline_batch_bytes = 256 << 10;
constexpr std::size_t queued_batches_ahead = 4;
constexpr std::size_t max_whole_sample_bytes = 16 << 20;

std::size_t sink_memory(const TargetOptions& target) {
  if (target.format == Format::parquet) return parquet::RowWriter::memory_bytes;
  if (target.compression == Compression::none) return 0;
  const std::size_t tables_bytes = target.level > 9 ? 40 << 20 : 8 << 20;
  return tables_bytes + (8 * frame_bytes);
}

MemberData data_of(const PlannedMember& member, const std::byte* read_to) {
  return {member.field, member.path, member.size,
          member.is_generated() ? as_bytes(member.content).data() : read_to, member.picture};
}

}  // namespace

WorkerLayout plan_workers(const Job& job, std::size_t shards, const Plan& plan,
                          const ReadMethod& method, bool decodes) {
  const bool queued = method.engine->overlaps();
  // A batch's images are what idle threads can share, so it needs a good number of them.
  WorkerLayout shape{.batch_bytes = queued || decodes ? queued_batch_bytes : inline_batch_bytes,
                     .batches_ahead = queued ? queued_batches_ahead : 1,
                     .decodes = decodes};
  const std::size_t buffers = shape.batches_ahead + Appender::max_writes_in_flight + 1;
  const std::size_t memory = job.memory_for(memory_share::write_buffers);
  // Small samples take about as much memory again, as plans and requests, while they are read.
  const std::size_t lane_bytes = ((buffers + shape.batches_ahead) * queued_batch_bytes) +
                                 plan.index_memory() + sink_memory(plan.options.target);
  shape.lanes = std::min<std::size_t>({job.threads(), shards, descriptor_allowance() / 4,
                                       memory / (buffers * queued_batch_bytes),
                                       job.memory_for(memory_share::write_workers) / lane_bytes});
  shape.lanes = std::max<std::size_t>(shape.lanes, 1);
  // With fewer lanes than threads, the others help to compress.
  shape.frames_at_once = std::clamp<std::size_t>(
      shape.lanes == job.threads() ? 1 : 2 * job.threads() / shape.lanes, 1,
      std::max<std::size_t>(
          job.memory_for(memory_share::compression_frames) / shape.lanes / (3 * frame_bytes), 1));
  shape.max_whole_sample_bytes =
      std::min(memory / (shape.lanes * buffers), max_whole_sample_bytes) -
      ShardWriter::buffer_slack_bytes;
  return shape;
}

struct ShardWorker::ReadBatch {
  std::vector<PlannedSample> samples;
  std::uint64_t bytes = 0;
  Buffer buffer;
  std::size_t begin = 0;
  Transfer reads;            ///< One request for each member that is not generated.
  std::size_t received = 0;  ///< Counted in requests, and `received_bytes` as in the tar.
  std::size_t received_bytes = 0;
  std::optional<SpanReader>
      spans;  ///< In place of the buffer and the reads, if they are of shards.
};

/// A shard's planned samples, with a look at the next.
class ShardWorker::PlannedSampleReader {
 public:
  PlannedSampleReader(const Plan& plan, const PlannedShard& shard)
      : records_(plan.samples_of(shard)) {
    take();
  }

  [[nodiscard]] bool next_fits(std::uint64_t bytes) const {
    return !done() && next_.tar_bytes() <= bytes;
  }
  [[nodiscard]] bool done() const { return next_.members.empty(); }

  PlannedSample take() {
    PlannedSample taken = std::exchange(next_, {});
    if (const auto record = records_.next()) parse_sample(*record, next_);
    return taken;
  }

 private:
  RecordFile::Reader records_;
  PlannedSample next_;
};

StagedShard ShardWorker::write(const Plan& plan, const PlannedShard& shard,
                               const ShardDestination& to) {
  to_ = &to;
  const std::unique_ptr<ShardWriter> owner = make_shard_writer(
      {target_, context_.engines, pool_, shape_.frames_at_once}, to.folder, shard);
  ShardWriter& writer = *owner;
  PlannedSampleReader samples(plan, shard);
  std::deque<ReadBatch> ahead;
  std::uint64_t bytes_ahead = 0;
  while (!samples.done() || !ahead.empty()) {
    context_.job.checkpoint();
    if (ahead.size() < shape_.batches_ahead && samples.next_fits(shape_.max_whole_sample_bytes)) {
      ReadBatch& batch = ahead.emplace_back();
      fill_batch(batch, samples);
      if (plan.reads_shards) {
        batch.spans.emplace(context_, method_, batch.samples, pool_);
      } else {
        read_in_place(batch,
                      target_.type.format == Format::webdataset ? writer.size() + bytes_ahead : 0);
      }
      bytes_ahead += batch.bytes;
    } else if (!ahead.empty()) {
      finish_batch(ahead.front(), writer);
      bytes_ahead -= ahead.front().bytes;
      ahead.pop_front();
    } else {
      stream(samples.take(), writer);
    }
  }
  return writer.commit();
}

void ShardWorker::fill_batch(ReadBatch& batch, PlannedSampleReader& samples) const {
  do {
    batch.bytes += batch.samples.emplace_back(samples.take()).tar_bytes();
  } while (batch.bytes < shape_.batch_bytes && samples.next_fits(shape_.batch_bytes - batch.bytes));
}

void ShardWorker::read_in_place(ReadBatch& batch, std::uint64_t shard_offset) {
  batch.buffer = pool_.take(std::max<std::uint64_t>(batch.bytes, shape_.batch_bytes) +
                            ShardWriter::buffer_slack_bytes);
  batch.begin = shard_offset % page_bytes;
  std::byte* at = batch.buffer.data() + batch.begin;
  bool follows_loose_file = false;  // whose read may reach into the next header
  for (const PlannedSample& sample : batch.samples) {
    for (const PlannedMember& member : sample.members) {
      if (!member.is_generated()) {
        batch.reads.requests.push_back(reader_.request(
            member, 0, {at + tar::header_bytes(member.size), member.size}, !follows_loose_file));
      }
      follows_loose_file = !member.is_generated() && member.place.is_loose();
      at += tar::member_bytes(member.size);
    }
  }
  method_.engine->start(batch.reads);
}

/// Adds the sample's members, and tells why it must be skipped, if so.
std::optional<Skip> ShardWorker::receive(ReadBatch& batch, const PlannedSample& sample,
                                         std::vector<MemberData>& members) {
  std::optional<Skip> skip;
  for (const PlannedMember& member : sample.members) {
    if (batch.spans) {
      members.push_back(
          data_of(member, member.is_generated() ? nullptr : batch.spans->take(sample, member)));
      continue;
    }
    const std::span place = batch.buffer.span().subspan(
        batch.begin + batch.received_bytes + tar::header_bytes(member.size), member.size);
    members.push_back(data_of(member, place.data()));
    batch.received_bytes += tar::member_bytes(member.size);
    if (member.is_generated()) continue;
    std::optional<Skip> why =
        reader_.complete(member, 0, place, batch.reads.requests[batch.received++]);
    if (why && !skip) skip = sample.skipped(member, std::move(*why));
  }
  return skip;
}

void ShardWorker::finish_batch(ReadBatch& batch, ShardWriter& writer) {
  batch.spans ? batch.spans->wait() : batch.reads.wait();
  std::size_t member_count = 0;
  for (const PlannedSample& sample : batch.samples) member_count += sample.members.size();
  std::vector<MemberData> members;
  members.reserve(member_count);  // the drafts point into it
  std::vector<PendingSample> drafts;
  drafts.reserve(batch.samples.size());

  for (const PlannedSample& sample : batch.samples) {
    if (const std::optional<Skip> skip = receive(batch, sample, members)) {
      to_->notes.skips.add_fault(*skip);
    } else {
      drafts.push_back({&sample, std::span(members).last(sample.members.size())});
    }
  }
  if (shape_.decodes)
    parallel_each(drafts.size(), 1, [&](std::size_t i) { images_.process(drafts[i], to_->notes); });
  append(batch, drafts, writer);
  context_.job.advance(batch.samples.size(), batch.bytes);
}

void ShardWorker::append(ReadBatch& batch, std::span<const PendingSample> drafts,
                         ShardWriter& writer) {
  std::vector<SampleData> kept;
  for (const PendingSample& draft : drafts) {
    if (draft.kept)
      to_->readers.look_at(kept.emplace_back(SampleData{draft.planned->key, draft.members}));
  }
  // In place, a member that has grown or moved could overwrite one that is yet to come.
  if (!batch.spans && std::ranges::none_of(drafts, &PendingSample::rearranged)) {
    writer.append_in_place(std::move(batch.buffer), batch.begin, kept);
    return;
  }
  writer.append(kept);
  pool_.give(batch.spans ? std::move(*batch.spans).give_up() : std::move(batch.buffer));
}

void ShardWorker::stream(const PlannedSample& sample, ShardWriter& writer) {
  context_.job.advance(1, 0);
  std::vector<MemberData> members;
  members.reserve(sample.members.size());
  for (const PlannedMember& member : sample.members) members.push_back(data_of(member, nullptr));
  PendingSample draft{&sample, members};

  const MemoryBudget::Lease lease = images_.lease_for(sample);
  std::vector<Buffer> buffers;
  if (!load_whole(draft, buffers)) return;
  if (shape_.decodes) images_.process(draft, to_->notes);
  if (!draft.kept) return;

  const auto fill = [&](std::size_t number, std::uint64_t offset, std::span<std::byte> into) {
    const MemberData& member = members[number];
    if (member.payload == nullptr) {
      return read_part(sample, *sample.find(member.field), offset, into);
    }
    std::copy_n(member.payload + offset, into.size(), into.begin());
    return true;
  };
  const std::size_t piece_bytes = shape_.max_whole_sample_bytes / page_bytes * page_bytes;
  writer.append_streamed({sample.key, members}, piece_bytes, fill);
}

/// Loads the members that must be looked at. Returns false if the sample has been skipped.
bool ShardWorker::load_whole(const PendingSample& draft, std::vector<Buffer>& buffers) {
  for (std::size_t i = 0; i < draft.members.size(); ++i) {
    const PlannedMember& member = draft.planned->members[i];
    if (member.is_generated() || !images_.looks_at(member)) continue;
    const std::span place =
        buffers.emplace_back(member.size + page_bytes).span().first(member.size);
    if (!read_part(*draft.planned, member, 0, place)) return false;
    draft.members[i].payload = place.data();
  }
  return true;
}

/// Parts must be read in order. Returns false if the sample has been skipped.
bool ShardWorker::read_part(const PlannedSample& sample, const PlannedMember& member,
                            std::uint64_t offset, std::span<std::byte> into) {
  context_.job.checkpoint();
  context_.job.advance(0, into.size());
  std::optional<Skip> why = reader_.read(member, offset, into);
  if (why) to_->notes.skips.add_fault(sample.skipped(member, std::move(*why)));
  return !why;
}

}  // namespace shard
