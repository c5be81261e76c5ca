#include "pack/lane.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "formats/tar/header.h"

namespace shard {
namespace {

/// With its slack, one huge page.
constexpr std::size_t queued_batch_bytes = (2 << 20) - ShardWriter::buffer_slack_bytes;
/// Small enough to stay in a core's own cache from its read to its write.
constexpr std::size_t inline_batch_bytes = 256 << 10;
constexpr std::size_t queued_batches_ahead = 4;
constexpr std::size_t max_whole_sample_bytes = 16 << 20;
/// A streamed piece is read in parts of this size at once.
constexpr std::size_t stream_part_bytes = 1 << 20;

Skip changed() {
  return {.reason = "changed", .message = "it changed while the dataset was being packed"};
}

MemberData data_of(const PlannedMember& member, const std::byte* payload) {
  return {member.field, member.path, member.size, payload};
}

}  // namespace

LaneShape shape_lanes(const Job& job, std::size_t shards, const ReadMethod& method) {
  const bool queued = method.engine->overlaps();
  LaneShape shape{.batch_bytes = queued ? queued_batch_bytes : inline_batch_bytes,
                  .batches_ahead = queued ? queued_batches_ahead : 1};
  const std::size_t buffers = shape.batches_ahead + Appender::max_writes_in_flight + 1;
  const std::size_t memory = job.memory_bytes() / 2;
  shape.lanes = std::min<std::size_t>(
      {job.threads(), shards, descriptor_allowance() / 2, memory / (buffers * queued_batch_bytes)});
  shape.lanes = std::max<std::size_t>(shape.lanes, 1);
  shape.max_whole_sample_bytes =
      std::min(memory / (shape.lanes * buffers), max_whole_sample_bytes) -
      ShardWriter::buffer_slack_bytes;
  return shape;
}

struct Lane::Batch {
  std::vector<PlannedSample> samples;
  std::uint64_t bytes = 0;
  Buffer buffer;
  std::size_t begin = 0;
  Transfer reads;  ///< One request for each member that is not generated.
};

/// A shard's planned samples, with a look at the next.
class Lane::Samples {
 public:
  Samples(const Plan& plan, const PlannedShard& shard)
      : records_(plan.samples, shard.begin, shard.end) {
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

StagedShard Lane::write(const Plan& plan, const PlannedShard& shard) {
  ShardWriter writer(engines_, pool_, context_.work, shard.name, shard.split, shard.bytes);
  Samples samples(plan, shard);
  std::deque<Batch> ahead;
  std::uint64_t bytes_ahead = 0;
  while (!samples.done() || !ahead.empty()) {
    context_.job.checkpoint();
    if (ahead.size() < shape_.batches_ahead && samples.next_fits(shape_.max_whole_sample_bytes)) {
      start_batch(ahead.emplace_back(), samples, writer.size() + bytes_ahead);
      bytes_ahead += ahead.back().bytes;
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

void Lane::start_batch(Batch& batch, Samples& samples, std::uint64_t shard_offset) {
  do {
    batch.bytes += batch.samples.emplace_back(samples.take()).tar_bytes();
  } while (batch.bytes < shape_.batch_bytes && samples.next_fits(shape_.batch_bytes - batch.bytes));

  batch.buffer = pool_.take(std::max<std::uint64_t>(batch.bytes, shape_.batch_bytes) +
                            ShardWriter::buffer_slack_bytes);
  batch.begin = shard_offset % page_bytes;
  std::byte* at = batch.buffer.data() + batch.begin;
  for (const PlannedSample& sample : batch.samples) {
    for (const PlannedMember& member : sample.members) {
      if (!member.is_generated()) {
        batch.reads.requests.push_back(
            read_request(member, 0, {at + tar::header_bytes(member.size), member.size}));
      }
      at += tar::member_bytes(member.size);
    }
  }
  method_.engine->start(batch.reads);
}

void Lane::finish_batch(Batch& batch, ShardWriter& writer) {
  batch.reads.wait();
  std::size_t member_count = 0;
  for (const PlannedSample& sample : batch.samples) member_count += sample.members.size();
  std::vector<MemberData> members;
  members.reserve(member_count);  // `kept` points into it
  std::vector<SampleData> kept;

  auto request = batch.reads.requests.begin();
  const std::byte* at = batch.buffer.data() + batch.begin;
  for (const PlannedSample& sample : batch.samples) {
    std::optional<Skip> skip;
    for (const PlannedMember& member : sample.members) {
      if (member.is_generated()) {
        members.push_back(data_of(member, as_bytes(member.content).data()));
      } else {
        members.push_back(data_of(member, at + tar::header_bytes(member.size)));
        std::optional<Skip> why = judge(member, *request++, member.size);
        if (why && !skip) skip = sample.skipped(member, std::move(*why));
      }
      at += tar::member_bytes(member.size);
    }
    if (skip) {
      context_.skips.add_fault(*skip);
    } else {
      kept.push_back({sample.key, std::span(members).last(sample.members.size())});
    }
  }
  writer.append(std::move(batch.buffer), batch.begin, kept);
  context_.job.advance(batch.samples.size(), batch.bytes);
}

void Lane::stream(const PlannedSample& sample, ShardWriter& writer) {
  std::vector<MemberData> members;
  members.reserve(sample.members.size());
  for (const PlannedMember& member : sample.members) members.push_back(data_of(member, nullptr));

  FileStamp stamp;
  const auto fill = [&](std::size_t number, std::uint64_t offset, std::span<std::byte> into) {
    context_.job.checkpoint();
    context_.job.advance(0, into.size());
    const PlannedMember& member = sample.members[number];
    if (member.is_generated()) {
      std::ranges::copy(as_bytes(member.content).subspan(offset, into.size()), into.begin());
      return true;
    }
    // The pieces are read apart, and must all come from one version of the file.
    const Source& source = context_.sources[member.source];
    if (offset == 0) stamp = source.stamp(member.path);
    std::optional<Skip> why = read_piece(member, offset, into);
    if (!why && offset + into.size() == member.size && stamp != source.stamp(member.path)) {
      why = changed();
    }
    if (why) context_.skips.add_fault(sample.skipped(member, std::move(*why)));
    return !why;
  };
  const std::size_t piece_bytes = shape_.max_whole_sample_bytes / page_bytes * page_bytes;
  writer.append_streamed({sample.key, members}, piece_bytes, fill);
  context_.job.advance(1, 0);
}

std::optional<Skip> Lane::read_piece(const PlannedMember& member, std::uint64_t offset,
                                     std::span<std::byte> into) {
  const auto part = [&](std::size_t number) {
    const std::span rest = into.subspan(number * stream_part_bytes);
    return rest.first(std::min(rest.size(), stream_part_bytes));
  };
  const std::size_t parts = std::max<std::size_t>(divide_up(into.size(), stream_part_bytes), 1);
  Transfer reads;
  for (std::size_t i = 0; i < parts; ++i) {
    reads.requests.push_back(read_request(member, offset + (i * stream_part_bytes), part(i)));
  }
  method_.engine->start(reads);
  reads.wait();
  for (std::size_t i = 0; i < parts; ++i) {
    if (auto why = judge(member, reads.requests[i], part(i).size())) return why;
  }
  return std::nullopt;
}

/// A file's last read asks for more than was planned, which shows whether the file has grown. The
/// excess falls on padding and on the next header, both of which are written afterwards.
Request Lane::read_request(const PlannedMember& member, std::uint64_t offset,
                           std::span<std::byte> into) const {
  const bool is_last = offset + into.size() == member.size;
  return Request::read_file(
      context_.sources[member.source].folder.descriptor(), member.path.c_str(), method_.open_flags,
      offset, {into.data(), is_last ? tar::padded(into.size() + 1) : into.size()}, into.size());
}

std::optional<Skip> Lane::judge(const PlannedMember& member, const Request& request,
                                std::size_t expected) const {
  if (request.error() == 0) {
    return request.transferred() == expected ? std::nullopt : std::optional(changed());
  }
  if (const auto kind = entry_kind_for(request.error())) return skip_for(*kind);
  throw io_error(context_.sources[member.source].locate(member.path), "read it", request.error());
}

}  // namespace shard
