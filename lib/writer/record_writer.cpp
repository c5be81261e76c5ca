// The writer of the formats that have typed columns.
#include <fmt/format.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "formats/json/types.h"
#include "writer/record_encoders.h"

namespace shard {
namespace {

using row::Kind;

/// A typed value is looked at whole.
constexpr std::uint64_t max_typed_bytes = 64 << 20;

class RecordShardWriter final : public ShardWriter {
 public:
  RecordShardWriter(const WriterContext& bench, Path folder, const ShardInfo& planned)
      : target_(bench.target),
        pool_(bench.pool),
        folder_(std::move(folder)),
        entry_{.name = planned.name, .split = planned.split, .type = target_.type},
        framer_(RecordEncoder::make(target_, planned.samples)),
        sink_(ShardSink::open(bench, folder_ / staged_name(planned.name), planned.bytes,
                              framer_->head_bytes())),
        // In memory, a buffer that stays in the core's own cache is quickest.
        out_(pool_, File::open_folder(folder_).lives_in_memory() ? 256 << 10 : 2 << 20,
             [this](Buffer buffer, Bytes data) { sink_->append(std::move(buffer), data); }) {
    out_.move_to(framer_->head_bytes());
  }

  [[nodiscard]] std::uint64_t size() const override { return out_.size(); }

  void append(std::span<const SampleData> samples) override {
    for (const SampleData& sample : samples) write(sample, [](std::size_t) { return true; });
  }

  void append_in_place(Buffer buffer, std::size_t /*begin*/,
                       std::span<const SampleData> samples) override {
    append(samples);
    pool_.give(std::move(buffer));
  }

  bool append_streamed(const SampleData& sample, std::size_t piece_bytes,
                       const Fill& fill) override {
    std::vector<MemberData> members(sample.members.begin(), sample.members.end());
    std::vector<Buffer> typed;
    for (std::size_t i = 0; i < members.size(); ++i) {
      members[i].payload = nullptr;
      if (kind_of(sample.key, members[i]) == Kind::bytes) continue;
      const std::span place =
          typed.emplace_back(members[i].size + page_bytes).span().first(members[i].size);
      if (!fill(i, 0, place)) return false;
      members[i].payload = place.data();
    }

    out_.flush();
    const std::function<void()> rewind = sink_->mark();
    const std::pair at_mark(crc_, size());
    const Buffer piece(piece_bytes + page_bytes);
    const auto stream = [&](std::size_t i) {
      for (std::uint64_t offset = 0; offset == 0 || offset < members[i].size;
           offset += piece_bytes) {
        const std::span part =
            piece.span().first(std::min<std::uint64_t>(piece_bytes, members[i].size - offset));
        if (!fill(i, offset, part)) return false;
        put(part);
      }
      return true;
    };
    if (write({sample.key, members}, stream)) return true;
    rewind();
    crc_ = at_mark.first;
    out_.move_to(at_mark.second);
    return false;
  }

  StagedShard commit() override {
    out_.flush();
    const std::string head = framer_->head();
    const std::uint32_t head_crc = crc32c(as_bytes(head));
    index_.prefix_first_header(head_crc, head.size());
    if (const auto stored = sink_->finish(head))
      std::tie(entry_.bytes, entry_.crc) = std::pair(stored->bytes, stored->crc);
    return stage_indexes(
        folder_, entry_,
        index_.finish(size(), crc32c_join(head_crc, crc_.whole(), size() - head.size())));
  }

 private:
  [[noreturn]] void refuse(std::string_view key, std::string_view field,
                           std::string_view why) const {
    throw Error(ErrorKind::data, {.key = std::string(key)},
                fmt::format("its field {} {}, so {} cannot hold it as that type; mend it, or store "
                            "the field as bytes with --raw {}",
                            field, why, name_of(target_.type.format), field));
  }

  [[nodiscard]] Kind kind_of(std::string_view key, const MemberData& member) const {
    const auto column =
        std::ranges::lower_bound(target_.columns, member.field, std::less<>(), &row::Column::field);
    const bool is_known = column != target_.columns.end() && column->field == member.field;
    if (target_.type.format ==
        Format::tfrecord) {  // whose samples may differ, and whose text is bytes
      return (is_known ? column->kind : row::kind_of(member.field)) == Kind::integer ? Kind::integer
                                                                                     : Kind::bytes;
    }
    if (!is_known) {
      throw Error(
          ErrorKind::data, {.key = std::string(key)},
          fmt::format("it has the field {}, for which the dataset has no column; leave it out",
                      member.field));
    }
    if (column->kind != Kind::bytes && member.size > max_typed_bytes)
      refuse(key, member.field, "is past 64 MiB");
    return column->kind;
  }

  /// A value that could not be had back as it is, or that its reader would fail on, is refused.
  [[nodiscard]] Value value_of(std::string_view key, const MemberData& member) const {
    const Kind kind = kind_of(key, member);
    if (kind == Kind::bytes) return {&member};
    const std::string_view text = as_text({member.payload, member.size});
    const bool is_parquet = target_.type.format == Format::parquet;
    if (kind == Kind::integer) {
      const std::optional<std::int64_t> number = row::exact_integer(text);
      if (!number)
        refuse(key, member.field, "is not just a whole number's digits, with no space or line end");
      return {&member, is_parquet ? std::nullopt : number};
    }
    if (!is_utf8(text)) refuse(key, member.field, "is not UTF-8");
    if (kind == Kind::json && !is_parquet && !json::is_valid(text))
      refuse(key, member.field, "is not JSON");
    return {&member};
  }

  void put(Bytes bytes) {
    crc_.update(bytes);
    out_.put(bytes);
  }

  /// `stream` writes a member that has no payload, or returns false.
  template <class Stream>
  bool write(const SampleData& sample, Stream stream) {
    values_.clear();
    for (const MemberData& member : sample.members) values_.push_back(value_of(sample.key, member));
    const std::string tail = framer_->frame(sample.key, values_);
    const std::uint64_t begin = size();
    const std::uint32_t crc_before = crc_.whole();
    extents_.clear();
    for (const Value& value : values_) {
      put(as_bytes(value.lead));
      Extent& extent = extents_.emplace_back(Extent{.offset = size(), .header_crc = crc_.part()});
      crc_.begin_part();
      if (value.number) {
        put(as_bytes(value.encoded));
      } else if (value.member->payload != nullptr) {
        put({value.member->payload, value.member->size});
      } else if (!stream(extents_.size() - 1)) {
        return false;
      }
      extent.size = size() - extent.offset;
      extent.crc = crc_.part();
      crc_.begin_part();
    }
    put(as_bytes(tail));
    put(as_bytes(
        framer_->close(crc32c_join(crc_before, crc_.whole(), size() - begin), begin, size())));
    record(sample.key);
    return true;
  }

  void record(std::string_view key) {
    index_.add_sample(key);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const MemberData& member = *values_[i].member;
      index_.add_member(member.field, member.source, extents_[i], member.picture);
      if (values_[i].number) index_.add_decoded_value(as_text({member.payload, member.size}));
    }
  }

  const OutputFormat& target_;
  BufferPool& pool_;
  Path folder_;
  ShardEntry entry_;
  std::unique_ptr<RecordEncoder> framer_;
  std::unique_ptr<ShardSink> sink_;
  BufferedWriter out_;
  IndexBuilder index_{false};
  SegmentedCrc crc_;  ///< Of all but the head.
  std::vector<Value> values_;
  std::vector<Extent> extents_;
};

}  // namespace

std::unique_ptr<ShardWriter> make_record_writer(const WriterContext& bench, const Path& folder,
                                                const ShardInfo& planned) {
  return std::make_unique<RecordShardWriter>(bench, folder, planned);
}

}  // namespace shard
