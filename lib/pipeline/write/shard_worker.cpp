// Reads samples ahead in batches, passes them through the media stage, and appends them to a shard.
#include "pipeline/write/shard_worker.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "formats/compress/frames.h"
#include "formats/tar/header.h"
#include "io/store/object_writer.h"
#include "parquet/component.h"
#include "pipeline/write/span_reader.h"

namespace shard {
namespace {

/// With the writer's slack added, this is one huge page.
constexpr std::size_t queued_batch_bytes = (2 << 20) - ShardWriter::buffer_slack_bytes;
/// Small enough to stay in a core's own cache from its read to its write.
constexpr std::size_t inline_batch_bytes = 256 << 10;
constexpr std::size_t queued_batches_ahead = 4;
constexpr std::size_t max_whole_sample_bytes = 16 << 20;

std::size_t sink_memory(const Plan& plan) {
  const TargetOptions& target = plan.options.target;
  if (ShardType{target.format}.is_parquet())
    return parquet::writing_bytes(plan.column_plan.largest_sample_bytes);
  if (target.compression == Compression::none) return 0;
  const std::size_t tables_bytes = target.level > 9 ? 40 << 20 : 8 << 20;
  return tables_bytes + (8 * frame_bytes);
}

std::size_t upload_memory(const Plan& plan) {
  if (!is_url(plan.options.output) || plan.shards.empty()) return 0;
  return ObjectWriter::memory_for(
      std::ranges::max_element(plan.shards, {}, &PlannedShard::bytes)->bytes);
}

MemberData data_of(const PlannedMember& member, const std::byte* read_to) {
  return {member.field, member.path,
          member.size,  member.is_generated() ? as_bytes(member.content).data() : read_to,
          member.image, {},
          member.media};
}

/// Reads a shard's planned samples, one sample ahead.
class PlannedSampleReader {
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
    if (const auto record = records_.next()) {
      if (!spare_.empty()) {
        next_ = std::move(spare_.back());
        spare_.pop_back();
      }
      from_record(*record, next_);
    }
    return taken;
  }

  /// Later samples are decoded into the memory of these.
  void reuse(std::vector<PlannedSample> samples) {
    // A generated member can be large, and its string would keep that size.
    for (PlannedSample& sample : samples) {
      for (PlannedMember& member : sample.members) {
        if (!member.content.empty()) std::string().swap(member.content);
      }
    }
    spare_ = std::move(samples);
  }

 private:
  RecordFile::RangeReader records_;
  PlannedSample next_;
  std::vector<PlannedSample> spare_;
};

}  // namespace

WorkerLayout plan_workers(const Job& job, std::size_t shards, const Plan& plan,
                          const ReadMethod& method, bool validates_media) {
  const bool queued = method.engine->overlaps();
  // Idle threads share the images of a batch, so decoding needs large batches.
  WorkerLayout layout{
      .batch_bytes = queued || validates_media ? queued_batch_bytes : inline_batch_bytes,
      .batches_ahead = queued ? queued_batches_ahead : 1,
      .validates_media = validates_media};
  const std::size_t buffers = layout.batches_ahead + Appender::max_writes_in_flight + 1;
  const std::size_t memory = job.memory_for(memory_share::write_buffers);
  // Small samples take about as much memory again, as plans and requests, while they are read.
  const std::size_t worker_bytes = ((buffers + layout.batches_ahead) * queued_batch_bytes) +
                                   plan.index_memory() + sink_memory(plan) + upload_memory(plan);
  layout.workers = std::min<std::size_t>(
      {job.threads(), shards, descriptor_allowance() / 4, memory / (buffers * queued_batch_bytes),
       job.memory_for(memory_share::write_workers) / worker_bytes});
  layout.workers = std::max<std::size_t>(layout.workers, 1);
  // With fewer workers than threads, the spare threads help to compress.
  const std::size_t frame_memory =
      job.memory_for(memory_share::compression_frames) / layout.workers;
  layout.frames_at_once = std::clamp<std::size_t>(
      layout.workers == job.threads() ? 1 : 2 * job.threads() / layout.workers, 1,
      std::max<std::size_t>(frame_memory / (3 * frame_bytes), 1));
  layout.max_whole_sample_bytes =
      std::min(memory / (layout.workers * buffers), max_whole_sample_bytes) -
      ShardWriter::buffer_slack_bytes;
  return layout;
}

struct ShardWorker::ReadBatch {
  std::vector<PlannedSample> samples;
  std::uint64_t bytes = 0;
  Buffer buffer;
  std::size_t begin = 0;
  Transfer reads;                   ///< One request for each member that is not generated.
  std::size_t received = 0;         ///< Requests that have been processed.
  std::size_t received_bytes = 0;   ///< Their bytes, as tar members.
  std::optional<SpanReader> spans;  ///< Replaces `buffer` and `reads` if reads are coalesced.
};

StagedShard ShardWorker::write(const Plan& plan, const PlannedShard& shard,
                               const ShardDestination& to) {
  const std::unique_ptr<ShardWriter> writer = make_shard_writer(
      {target_, context_.engines, pool_, layout_.frames_at_once, to.remote, shard.name}, to.folder,
      shard);
  log_ = &to.log;
  compatibility_ = &to.compatibility;
  writer_ = writer.get();
  process(plan, shard);
  return writer->commit();
}

void ShardWorker::read(const Plan& plan, const PlannedShard& shard, ShardLog& log) {
  log_ = &log;
  compatibility_ = nullptr;
  writer_ = nullptr;
  process(plan, shard);
}

void ShardWorker::process(const Plan& plan, const PlannedShard& shard) {
  split_ = shard.split;
  PlannedSampleReader samples(plan, shard);
  std::deque<ReadBatch> ahead;
  std::uint64_t bytes_ahead = 0;
  while (!samples.done() || !ahead.empty()) {
    context_.job.checkpoint();
    if (ahead.size() < layout_.batches_ahead && samples.next_fits(layout_.max_whole_sample_bytes)) {
      ReadBatch& batch = ahead.emplace_back();
      do {
        batch.bytes += batch.samples.emplace_back(samples.take()).tar_bytes();
      } while (batch.bytes < layout_.batch_bytes &&
               samples.next_fits(layout_.batch_bytes - batch.bytes));
      if (plan.stages.coalesces_reads) {
        batch.spans.emplace(context_, method_, batch.samples, pool_);
      } else {
        const bool is_tar = writer_ != nullptr && target_.type.is_tar();
        read_in_place(batch, is_tar ? writer_->size() + bytes_ahead : 0);
      }
      bytes_ahead += batch.bytes;
    } else if (!ahead.empty()) {
      finish_batch(ahead.front());
      bytes_ahead -= ahead.front().bytes;
      samples.reuse(std::move(ahead.front().samples));
      ahead.pop_front();
    } else {
      stream(samples.take());
    }
  }
}

void ShardWorker::read_in_place(ReadBatch& batch, std::uint64_t shard_offset) {
  batch.buffer = pool_.take(std::max<std::uint64_t>(batch.bytes, layout_.batch_bytes) +
                            ShardWriter::buffer_slack_bytes);
  batch.begin = shard_offset % page_bytes;
  std::byte* at = batch.buffer.data() + batch.begin;
  bool follows_loose_file = false;  // the read of a loose file may overwrite the next header
  for (const PlannedSample& sample : batch.samples) {
    for (const PlannedMember& member : sample.members) {
      if (!member.is_generated()) {
        batch.reads.requests.push_back(reader_.request(
            member, 0, {at + tar::header_bytes(member.size), member.size}, !follows_loose_file));
      }
      follows_loose_file = !member.is_generated() && member.range.is_loose();
      at += tar::member_bytes(member.size);
    }
  }
  method_.engine->start(batch.reads);
}

/// Appends the sample's members to `members`. Returns why the sample must be skipped, if it must.
std::optional<Skip> ShardWorker::receive(ReadBatch& batch, const PlannedSample& sample,
                                         std::vector<MemberData>& members) {
  std::optional<Skip> skip;
  for (const PlannedMember& member : sample.members) {
    if (batch.spans) {
      members.push_back(
          data_of(member, member.is_generated() ? nullptr : batch.spans->take(sample, member)));
      continue;
    }
    const std::span payload = batch.buffer.span().subspan(
        batch.begin + batch.received_bytes + tar::header_bytes(member.size), member.size);
    members.push_back(data_of(member, payload.data()));
    batch.received_bytes += tar::member_bytes(member.size);
    if (member.is_generated()) continue;
    std::optional<Skip> why =
        reader_.complete(member, 0, payload, batch.reads.requests[batch.received++]);
    if (why && !skip) skip = sample.skipped(member, std::move(*why));
  }
  return skip;
}

void ShardWorker::finish_batch(ReadBatch& batch) {
  batch.spans ? batch.spans->wait() : batch.reads.wait();
  std::size_t member_count = 0;
  for (const PlannedSample& sample : batch.samples) member_count += sample.members.size();
  std::vector<MemberData> members;
  members.reserve(member_count);  // the pending samples point into it
  std::vector<PendingSample> pending;
  pending.reserve(batch.samples.size());

  SourceChecksums checksums;
  for (const PlannedSample& sample : batch.samples) {
    if (const std::optional<Skip> skip = receive(batch, sample, members)) {
      log_->skips.add_fault(*skip);
      continue;
    }
    const std::span own = std::span(members).last(sample.members.size());
    checksums.begin(sample);
    for (std::size_t i = 0; i < own.size(); ++i) {
      checksums.add(sample.members[i], 0, {own[i].payload, own[i].size});
      own[i].crc = checksums.of(sample.members[i]);
    }
    log_->source_digest += checksums.digest(split_);
    pending.push_back({&sample, own});
  }
  if (layout_.validates_media)
    parallel_each(pending.size(), 1, [&](std::size_t i) { media_.process(pending[i], *log_); });
  append(batch, pending);
  context_.job.advance(batch.samples.size(), batch.bytes);
}

void ShardWorker::append(ReadBatch& batch, std::span<const PendingSample> pending) {
  std::vector<SampleData> kept;
  for (const PendingSample& item : pending) {
    if (!item.kept || writer_ == nullptr) continue;
    if (!item.rewritten.empty()) {
      for (MemberData& member : item.members) member.crc.reset();
    }
    compatibility_->check(kept.emplace_back(SampleData{item.planned->key, item.members}));
  }
  // In place, a member that has grown or moved could overwrite one that is yet to come.
  if (writer_ != nullptr && !batch.spans &&
      std::ranges::none_of(pending, &PendingSample::rearranged)) {
    writer_->append_in_place(std::move(batch.buffer), batch.begin, kept);
    return;
  }
  if (writer_ != nullptr) writer_->append(kept);
  pool_.give(batch.spans ? std::move(*batch.spans).abandon() : std::move(batch.buffer));
}

void ShardWorker::stream(const PlannedSample& sample) {
  context_.job.advance(1, 0);
  SourceChecksums checksums;
  checksums.begin(sample);
  if (writer_ != nullptr && !write_streamed(sample, checksums)) return;
  // The digest also covers what was not written, such as a video that the media stage refused.
  for (const PlannedMember& member : sample.members) {
    if (checksums.of(member)) continue;
    Buffer buffer = pool_.take(piece_bytes() + ShardWriter::buffer_slack_bytes);
    for (std::uint64_t offset = 0; offset < member.size; offset += piece_bytes()) {
      const std::size_t bytes = std::min<std::uint64_t>(piece_bytes(), member.size - offset);
      if (read_part(member, offset, buffer.span().first(bytes), checksums)) return;
    }
    pool_.give(std::move(buffer));
  }
  log_->source_digest += checksums.digest(split_);
}

/// Returns false if the sample has been skipped because it cannot be read.
bool ShardWorker::write_streamed(const PlannedSample& sample, SourceChecksums& checksums) {
  const auto read_or_skip = [&](const PlannedMember& member, std::uint64_t offset,
                                std::span<std::byte> into) {
    std::optional<Skip> why = read_part(member, offset, into, checksums);
    if (why) log_->skips.add_fault(sample.skipped(member, std::move(*why)));
    return !why;
  };
  std::vector<MemberData> members;
  members.reserve(sample.members.size());
  for (const PlannedMember& member : sample.members) members.push_back(data_of(member, nullptr));
  PendingSample item{&sample, members};

  const MemoryBudget::Lease lease = media_.lease_for(sample);
  std::vector<Buffer> buffers;  // for the bytes that the media stage needs
  for (std::size_t i = 0; i < members.size(); ++i) {
    const PlannedMember& member = sample.members[i];
    const std::uint64_t needed = media_.bytes_needed(member);
    if (member.is_generated() || needed == 0) continue;
    const std::span payload = buffers.emplace_back(needed + page_bytes).span().first(needed);
    if (!read_or_skip(member, 0, payload)) return false;
    if (needed == member.size) {
      members[i].payload = payload.data();
    } else {
      item.heads[i] = as_text(payload);
    }
  }
  const auto fill = [&](std::size_t number, std::uint64_t offset, std::span<std::byte> into) {
    const MemberData& member = members[number];
    if (member.payload == nullptr) return read_or_skip(*sample.find(member.field), offset, into);
    std::copy_n(member.payload + offset, into.size(), into.begin());
    return true;
  };
  return validate_and_stream(item, fill) || !item.kept;
}

/// Audio and video are validated while they are written, and withdrawn if they are bad. Returns
/// whether the sample was written.
bool ShardWorker::validate_and_stream(PendingSample& item, const ShardWriter::Fill& fill) {
  const PlannedSample& sample = *item.planned;
  std::uint64_t unseen_bytes = 0;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    const PlannedMember& member = sample.members[i];
    if (!layout_.validates_media || !media_.is_streamed(member)) continue;
    item.streamed.try_emplace(i, member.field, member.size);
    unseen_bytes += member.size;
  }
  const auto fill_and_validate = [&](std::size_t number, std::uint64_t offset,
                                     std::span<std::byte> into) {
    if (!fill(number, offset, into)) return false;
    const auto validator = item.streamed.find(number);
    if (unseen_bytes == 0 || validator == item.streamed.end()) return true;
    validator->second.feed(as_text(into));
    if ((unseen_bytes -= into.size()) == 0) media_.process(item, *log_);
    return item.kept;
  };
  if (unseen_bytes == 0 && layout_.validates_media) media_.process(item, *log_);
  // The size of a rewritten image must be known before writing, so such a sample is read twice.
  if (unseen_bytes > 0 && media_.may_rewrite(sample) && !read_through(item, fill_and_validate))
    return false;
  return item.kept &&
         writer_->append_streamed({sample.key, item.members}, piece_bytes(), fill_and_validate);
}

/// Calls `fill` for each piece of the members in `streamed`, until it returns false.
bool ShardWorker::read_through(const PendingSample& item, const ShardWriter::Fill& fill) {
  const Buffer buffer(piece_bytes() + ShardWriter::buffer_slack_bytes);
  for (const auto& [number, validator] : item.streamed) {
    const std::uint64_t size = item.planned->members[number].size;
    for (std::uint64_t offset = 0; offset < size; offset += piece_bytes()) {
      const std::size_t bytes = std::min<std::uint64_t>(piece_bytes(), size - offset);
      if (!fill(number, offset, buffer.span().first(bytes))) return false;
    }
  }
  return true;
}

/// Parts must be read in order. Returns why the sample must be skipped, if it must.
std::optional<Skip> ShardWorker::read_part(const PlannedMember& member, std::uint64_t offset,
                                           std::span<std::byte> into, SourceChecksums& checksums) {
  context_.job.checkpoint();
  context_.job.advance(0, into.size());
  std::optional<Skip> why = reader_.read(member, offset, into);
  if (!why) checksums.add(member, offset, into);
  return why;
}

}  // namespace shard
