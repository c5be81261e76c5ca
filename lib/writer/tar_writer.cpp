// TarWriter: the ShardWriter of WebDataset tars. It adds headers around payloads already in place.
#include <algorithm>

#include "formats/common/crc32c.h"
#include "formats/index/builder.h"
#include "formats/tar/header.h"
#include "writer/shard_writer.h"

namespace shard {
namespace {

class TarWriter final : public ShardWriter {
 public:
  TarWriter(const WriterContext& context, Path folder, const ShardInfo& planned)
      : pool_(context.pool),
        folder_(std::move(folder)),
        entry_{.name = planned.name, .split = planned.split, .type = context.target.type},
        sink_(ShardSink::open(context, folder_ / staged_name(planned.name), planned.bytes)) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  void append(std::span<const SampleData> samples) override {
    std::uint64_t bytes = buffer_slack_bytes;
    for (const SampleData& sample : samples) {
      for (const MemberData& member : sample.members) {
        bytes += tar::member_bytes(member.size, sample.key.size() + 1 + member.field.size());
      }
    }
    append_in_place(pool_.take(bytes), size_ % page_bytes, samples);
  }

  void append_in_place(Buffer buffer, std::size_t begin,
                       std::span<const SampleData> samples) override {
    std::byte* const start = buffer.data() + begin;
    std::byte* at = start;
    for (const SampleData& sample : samples) {
      index_.add_sample(sample.key);
      for (const MemberData& member : sample.members) {
        Extent extent;
        at = put_header(at, sample.key, member, extent);
        if (member.payload != at && member.size > 0) std::memmove(at, member.payload, member.size);
        member.crc ? crc_.update_known(*member.crc, member.size) : crc_.update({at, member.size});
        at = put_padding(at + member.size, extent);
        index_.add_member(member.field, member.source, extent, member.image, member.media);
      }
    }
    write(std::move(buffer), {start, at});
  }

  bool append_streamed(const SampleData& sample, std::size_t piece_bytes,
                       const Fill& fill) override {
    const std::function<void()> rewind = sink_->mark();
    const std::pair at_mark(crc_, size_);
    std::vector<Extent> extents;
    for (std::size_t number = 0; number < sample.members.size(); ++number) {
      const std::optional<Extent> extent = stream_member(sample, number, piece_bytes, fill);
      if (!extent) {
        rewind();
        std::tie(crc_, size_) = at_mark;
        member_start_ = size_;
        return false;
      }
      extents.push_back(*extent);
    }
    index_.add_sample(sample.key);
    for (std::size_t number = 0; number < extents.size(); ++number) {
      const MemberData& member = sample.members[number];
      index_.add_member(member.field, member.source, extents[number], member.image, member.media);
    }
    return true;
  }

  StagedShard commit() override {
    Buffer buffer = pool_.take(tar::trailer_bytes + buffer_slack_bytes);
    const std::span trailer = buffer.span().first(tar::trailer_bytes);
    std::ranges::fill(trailer, std::byte{0});
    crc_.update(trailer);
    write(std::move(buffer), trailer);
    if (const auto stored = sink_->finish({}))
      std::tie(entry_.bytes, entry_.crc) = std::pair(stored->bytes, stored->crc);
    return stage_indexes(folder_, entry_, index_.finish(size_, crc_.whole()));
  }

 private:
  void write(Buffer buffer, Bytes data) {
    size_ += data.size();
    sink_->append(std::move(buffer), data);
  }

  std::byte* put_header(std::byte* at, std::string_view key, const MemberData& member,
                        Extent& extent) {
    assign_text(member_name_, key, ".", member.field);
    tar::write_header(at, member_name_, member.size);
    const std::size_t bytes = tar::header_bytes(member.size, member_name_.size());
    crc_.begin_part();
    crc_.update({at, bytes});
    extent = {.offset = member_start_ + bytes, .size = member.size, .header_crc = crc_.part()};
    crc_.begin_part();
    return at + bytes;
  }

  std::byte* put_padding(std::byte* at, Extent& extent) {
    extent.crc = crc_.part();
    const std::size_t bytes = tar::padded(extent.size) - extent.size;
    std::memset(at, 0, bytes);
    crc_.update_zeros(bytes);
    member_start_ = extent.offset + extent.size + bytes;
    return at + bytes;
  }

  std::optional<Extent> stream_member(const SampleData& sample, std::size_t number,
                                      std::size_t piece_bytes, const Fill& fill) {
    const MemberData& member = sample.members[number];
    piece_bytes = round_up(piece_bytes, page_bytes);
    Extent extent;
    for (std::uint64_t offset = 0; offset == 0 || offset < member.size; offset += piece_bytes) {
      const std::size_t name_bytes = sample.key.size() + 1 + member.field.size();
      Buffer buffer = pool_.take(piece_bytes + buffer_slack_bytes +
                                 (name_bytes > tar::max_name_bytes ? name_bytes : 0));
      std::byte* const start = buffer.data() + (size_ % page_bytes);
      std::byte* at = offset == 0 ? put_header(start, sample.key, member, extent) : start;
      const std::span piece(at, std::min<std::uint64_t>(piece_bytes, member.size - offset));
      if (!fill(number, offset, piece)) return std::nullopt;
      crc_.update(piece);
      at += piece.size();
      if (offset + piece.size() == member.size) at = put_padding(at, extent);
      write(std::move(buffer), {start, at});
    }
    return extent;
  }

  BufferPool& pool_;
  Path folder_;
  ShardEntry entry_;
  std::unique_ptr<ShardSink> sink_;
  IndexBuilder index_;
  SegmentedCrc crc_;
  std::uint64_t size_ = 0;
  std::uint64_t member_start_ = 0;
  std::string member_name_;
};

}  // namespace

std::unique_ptr<ShardWriter> make_tar_writer(const WriterContext& context, const Path& folder,
                                             const ShardInfo& planned) {
  return std::make_unique<TarWriter>(context, folder, planned);
}

}  // namespace shard
