// The walks through formats whose samples are records, each of which is parsed whole.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/memory/budget.h"
#include "formats/mds/layout.h"
#include "formats/tfrecord/example.h"
#include "formats/tfrecord/framing.h"
#include "reader/scan/shard_parser.h"

namespace shard {
namespace {

/// Gives a stream's next bytes in one piece, copying only what spans two blocks. It never holds
/// more than has come, whatever a length may claim.
class Gatherer {
 public:
  void give(Bytes block) { block_ = as_text(block); }

  /// If it gives nothing, the block is used up.
  std::optional<std::string_view> peek(std::uint64_t size) {
    if (carry_.empty() && block_.size() >= size) return block_.substr(0, size);
    const std::string_view more =
        block_.substr(0, size - std::min<std::uint64_t>(size, carry_.size()));
    carry_ += more;
    block_.remove_prefix(more.size());
    if (carry_.size() < size) return std::nullopt;
    return std::string_view(carry_).substr(0, size);
  }

  /// Of what peek() has given.
  void drop(std::size_t size) {
    carry_.empty() ? block_.remove_prefix(size) : static_cast<void>(carry_.erase(0, size));
    offset_ += size;
  }

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  std::string_view block_;
  std::string carry_;
  std::uint64_t offset_ = 0;
};

class RecordParser : public ShardParser {
 public:
  explicit RecordParser(const ParseContext& context) : context_(context), shard_(context.shard) {}

  void feed(Bytes bytes) final {
    if (shard_.recorded != nullptr) result_.crc = crc32c(bytes, result_.crc);
    result_.bytes += bytes.size();
    stream_.give(bytes);
    while (!has_stopped_ && step()) {
    }
  }

  ParseResult finish() final {
    if (!has_stopped_) judge_end();
    if (result_.intact + result_.damaged == 0 && !has_faults_) {
      fault("empty_shard", 0, "it holds no samples, which some readers fail on; remove it");
    }
    return result_;
  }

  [[nodiscard]] SampleCounts so_far() const final { return {result_.intact, result_.damaged}; }
  [[nodiscard]] bool saw_fault() const final { return has_faults_; }

 protected:
  /// Returns false if it needs more bytes.
  virtual bool step() = 0;
  virtual void judge_end() = 0;

  [[nodiscard]] Gatherer& stream() { return stream_; }
  [[nodiscard]] std::uint64_t bytes_seen() const { return result_.bytes; }
  [[nodiscard]] bool is_parquet() const { return shard_.type.format == Format::parquet; }

  void fault(const char* code, std::uint64_t offset, const std::string& message) {
    has_faults_ = true;
    context_.findings.add(Severity::error, code, shard_.at(offset), message);
  }

  /// A fault after which nothing more can be found.
  bool stop(const char* code, const std::string& what) {
    has_stopped_ = true;
    fault(code, stream_.offset(), what + "; restore the shard from a copy");
    return false;
  }

  /// Whether `size` more bytes can come, and be held.
  bool can_hold(std::uint64_t size) {
    if (shard_.type.is_uncompressed() &&
        size > shard_.bytes - std::min(stream_.offset(), shard_.bytes)) {
      return stop("truncated",
                  fmt::format("{} bytes are to follow here, but the shard is cut", grouped(size)));
    }
    if (size > row::max_record_bytes)
      return stop("bad_record", "a record is past the limit of 2 GiB");
    if (size > context_.memory_bytes) throw_out_of_budget(size, shard_.at(stream_.offset()));
    return true;
  }

  void spoil(const char* code, const std::string& what) {
    fault(code, stream_.offset(), fmt::format("record {}: {}", number(), what));
    ++result_.damaged;
  }

  /// `record` begins at the stream's offset. `parse` fills the row with views of it.
  template <class Parse>
  void take(std::string_view record, Parse parse) {
    try {
      parse(row_);
      row::name_fields(row_, is_parquet());
    } catch (const FormatError& error) {
      spoil("bad_record", fmt::format("{}; write the shard anew, or restore it", error.what()));
      return;
    }
    if (context_.consumer.take) deliver(record);
    ++result_.intact;
  }

 private:
  [[nodiscard]] std::uint64_t number() const { return result_.intact + result_.damaged; }

  void deliver(std::string_view record) {
    const SampleConsumer& consumer = context_.consumer;
    members_.clear();
    for (row::Cell& cell : row_.cells) {
      const auto within = static_cast<std::uint64_t>(cell.stored.data() - record.data());
      ScannedMember& member = members_.emplace_back(
          ScannedMember{cell.name, {stream_.offset() + within, cell.stored.size()}});
      if (consumer.wants_checksums) member.extent.crc = crc32c(as_bytes(cell.stored));
      member.is_decoded = cell.made.has_value();
      if (cell.made) member.payload = std::move(*cell.made);
      if (consumer.wants_payload && consumer.wants_payload(member) && !member.is_decoded) {
        member.payload = cell.stored;
      }
    }
    const std::string own_key = row_.key ? "" : fmt::format("{}/{:08}", shard_.key_stem, number());
    consumer.take(
        {row_.key.value_or(own_key), stream_.offset(), stream_.offset() + record.size(), members_});
  }

  ParseContext context_;
  const ShardFile& shard_;
  Gatherer stream_;
  ParseResult result_;
  bool has_faults_ = false;
  bool has_stopped_ = false;
  row::Row row_;
  std::vector<ScannedMember> members_;
};

class TfRecordParser final : public RecordParser {
 public:
  using RecordParser::RecordParser;

 private:
  bool step() override {
    const auto header = stream().peek(tfrecord::header_bytes);
    if (!header) return false;
    const std::optional<std::uint64_t> length = tfrecord::parse_header(*header);
    if (!length) {
      // A valid header is unlikely enough to be searched for, byte by byte.
      if (!std::exchange(is_searching_, true)) {
        spoil("bad_header",
              "its length does not match its checksum; restore the shard from a copy");
      }
      stream().drop(1);
      return true;
    }
    is_searching_ = false;
    const std::uint64_t size =
        std::min(*length, std::uint64_t{1} << 62) + tfrecord::header_bytes + tfrecord::footer_bytes;
    const auto record = can_hold(size) ? stream().peek(size) : std::nullopt;
    if (!record) return false;
    const std::string_view payload = record->substr(tfrecord::header_bytes, *length);
    if (tfrecord::masked(crc32c(as_bytes(payload))) == load<std::uint32_t>(payload.end())) {
      take(*record, [&](row::Row& row) { tfrecord::parse_example(payload, row); });
    } else {
      spoil("checksum_mismatch", "it does not match its checksum; restore the shard from a copy");
    }
    stream().drop(size);
    return true;
  }

  void judge_end() override {
    if (!is_searching_ && stream().offset() < bytes_seen())
      stop("truncated", "the shard is cut inside a record");
  }

  bool is_searching_ = false;
};

class MdsParser final : public RecordParser {
 public:
  using RecordParser::RecordParser;

 private:
  bool step() override {
    if (offsets_.empty()) return take_head();
    if (next_ + 1 == offsets_.size()) {
      return stream().peek(1) && stop("trailing_data", "more data follows the last sample");
    }
    const std::uint64_t size = offsets_[next_ + 1] - offsets_[next_];
    const auto sample = can_hold(size) ? stream().peek(size) : std::nullopt;
    if (!sample) return false;
    take(*sample, [&](row::Row& row) { mds::parse_sample(*sample, columns_, row); });
    stream().drop(size);
    ++next_;
    return true;
  }

  bool take_head() {
    const auto start = stream().peek(mds::table_bytes(1));
    if (!start) return false;
    if (!mds::begins_as_shard(*start))
      return stop("bad_header",
                  "it does not begin as MDS does, with at most 16 MiB that describe its columns");
    const std::uint64_t table = mds::table_bytes(load<std::uint32_t>(start->data()));
    const auto size = load<std::uint32_t>(&(*start)[4]);
    const auto head = can_hold(size) ? stream().peek(size) : std::nullopt;
    if (!head) return false;
    for (std::size_t at = 4; at < table; at += 4)
      offsets_.push_back(load<std::uint32_t>(&(*head)[at]));
    if (!std::ranges::is_sorted(offsets_))
      return stop("bad_header", "its offsets are out of order");
    try {
      columns_ = mds::parse_config(head->substr(table));
    } catch (const FormatError& error) {
      return stop("bad_header", error.what());
    }
    stream().drop(size);
    return true;
  }

  void judge_end() override {
    if (bytes_seen() > 0 && next_ + 1 != offsets_.size()) stop("truncated", "the shard is cut");
  }

  std::vector<std::uint32_t> offsets_;
  std::vector<mds::MdsColumn> columns_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<ShardParser> make_record_parser(const ParseContext& context) {
  if (context.shard.type.format == Format::mds) return std::make_unique<MdsParser>(context);
  return std::make_unique<TfRecordParser>(context);
}

}  // namespace shard
