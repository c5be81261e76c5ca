// RecordParser: scans a shard of records that has no index, through its format's RecordDecoder.
#include "base/memory/budget.h"
#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "reader/scan/shard_parser.h"

namespace shard {
namespace {

class RecordParser final : public ShardParser, RecordStream {
 public:
  explicit RecordParser(const ParseContext& context)
      : ShardParser(context), memory_bytes_(context.memory_bytes) {}

  void feed(Bytes bytes) override {
    if (shard_.recorded != nullptr) result_.crc = crc32c(bytes, result_.crc);
    result_.bytes += bytes.size();
    block_ = as_text(bytes);
    while (!is_abandoned_ && decoder_->step(*this)) {
    }
  }

  ParseResult finish() override {
    if (!is_abandoned_ && result_.bytes > 0) decoder_->finish(*this);
    if (records_seen() == 0 && !has_faults_) {
      report("empty_shard", 0, "it holds no samples, which some readers fail on; remove it");
    }
    return result_;
  }

 private:
  /// Copies only what spans two blocks, and never holds more than has arrived.
  std::optional<std::string_view> peek(std::uint64_t size) override {
    if (carry_.empty() && block_.size() >= size) return block_.substr(0, size);
    const std::string_view more =
        block_.substr(0, size - std::min<std::uint64_t>(size, carry_.size()));
    carry_ += more;
    block_.remove_prefix(more.size());
    if (carry_.size() < size) return std::nullopt;
    return std::string_view(carry_).substr(0, size);
  }

  std::optional<std::string_view> peek_claimed(std::uint64_t size) override {
    if (shard_.type.is_uncompressed() && size > shard_.bytes - std::min(offset_, shard_.bytes)) {
      abandon("truncated",
              fmt::format("{} bytes are to follow here, but the shard is cut", with_commas(size)));
    } else if (size > row::max_record_bytes) {
      abandon("bad_record", "a record is past the limit of 2 GiB");
    } else if (size > memory_bytes_) {
      throw_out_of_budget(size, shard_.at(offset_));
    }
    return is_abandoned_ ? std::nullopt : peek(size);
  }

  void advance(std::size_t size) override {
    carry_.empty() ? block_.remove_prefix(size) : static_cast<void>(carry_.erase(0, size));
    offset_ += size;
  }

  void deliver(std::string_view record, const std::function<void(row::Row&)>& parse) override {
    try {
      parse(row_);
      row::name_fields(row_, shard_.type.is_parquet());
    } catch (const FormatError& error) {
      report_damaged_record("bad_record",
                            fmt::format("{}; write the shard anew, or restore it", error.what()));
      return;
    }
    if (consumer_.take) pass_to_consumer(record);
    ++result_.intact;
  }

  void report_damaged_record(const char* code, const std::string& what) override {
    report(code, offset_, fmt::format("record {}: {}", records_seen(), what));
    ++result_.damaged;
  }

  bool abandon(const char* code, const std::string& what) override {
    is_abandoned_ = true;
    report(code, offset_, what + "; restore the shard from a copy");
    return false;
  }

  [[nodiscard]] std::uint64_t records_seen() const { return result_.intact + result_.damaged; }

  void report(const char* code, std::uint64_t offset, const std::string& text) {
    has_faults_ = true;
    add_error(code, shard_.at(offset), text);
  }

  void pass_to_consumer(std::string_view record) {
    members_.clear();
    for (row::Cell& cell : row_.cells) {
      const auto within = static_cast<std::uint64_t>(cell.stored.data() - record.data());
      ScannedMember& member =
          members_.emplace_back(ScannedMember{cell.name, {offset_ + within, cell.stored.size()}});
      if (consumer_.wants_checksums) member.extent.crc = crc32c(as_bytes(cell.stored));
      member.is_decoded = cell.decoded.has_value();
      if (cell.decoded) member.payload = std::move(*cell.decoded);
      if (consumer_.wants_payload && consumer_.wants_payload(member) && !member.is_decoded) {
        member.payload = cell.stored;
      }
    }
    const std::string generated_key =
        row_.key ? "" : fmt::format("{}/{:08}", shard_.key_stem, records_seen());
    consumer_.take({row_.key.value_or(generated_key), offset_, offset_ + record.size(), members_});
  }

  std::uint64_t memory_bytes_;
  std::unique_ptr<RecordDecoder> decoder_ = shard_.type.traits().make_decoder();
  std::string_view block_;  ///< The unread part of the latest block.
  std::string carry_;       ///< Unread bytes that came before it.
  std::uint64_t offset_ = 0;
  bool is_abandoned_ = false;
  row::Row row_;
};

}  // namespace

std::unique_ptr<ShardParser> make_record_parser(const ParseContext& context) {
  return std::make_unique<RecordParser>(context);
}

}  // namespace shard
