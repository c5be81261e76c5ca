// RecordParser: scans a shard of records that has no index, through its format's RecordDecoder.
#include <algorithm>
#include <utility>

#include "base/memory/budget.h"
#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "formats/json/inspect.h"
#include "parquet/component.h"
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
    block_ = whole_block_ = as_text(bytes);
    while (!is_abandoned_ && decoder_->step(*this)) {
    }
  }

  ParseResult finish() override {
    block_ = whole_block_ = {};
    if (!is_abandoned_ && result_.bytes > 0) decoder_->finish(*this);
    if (records_seen() == 0 && !has_faults_) {
      const char* text =
          "this shard contains no samples, and some readers fail on empty shards. Remove the shard";
      // A file of zero bytes may be truncated. Any other file has shown that it is complete.
      if (shard_.bytes == 0 || shard_.recorded != nullptr) {
        report("empty_shard", 0, text);
      } else {
        findings_.add(Severity::note, "empty_shard", shard_.at(), text);
      }
    }
    return result_;
  }

 private:
  /// Copies only what spans two blocks, and never holds more than has arrived.
  std::optional<std::string_view> peek(std::uint64_t size) override {
    if (carry_.empty() && block_.size() >= size) return block_.substr(0, size);
    const std::string_view more =
        block_.substr(0, size - std::min<std::uint64_t>(size, carried().size()));
    carry_ += more;
    block_.remove_prefix(more.size());
    if (carried().size() < size) return std::nullopt;
    return carried().substr(0, size);
  }

  std::optional<std::string_view> peek_claimed(std::uint64_t size) override {
    if (shard_.type.is_uncompressed() && !shard_.is_table &&
        size > shard_.bytes - std::min(offset_, shard_.bytes)) {
      abandon("truncated", fmt::format("the shard is truncated: expected {} bytes at this position",
                                       with_commas(size)));
    } else if (size > row::max_record_bytes) {
      abandon("bad_record", "a record is larger than the limit of 2 GiB");
    } else if (const std::uint64_t needed = memory_for(size); needed > memory_bytes_) {
      throw_out_of_budget(needed, shard_.at(offset_));
    }
    if (is_abandoned_) return std::nullopt;
    const std::optional<std::string_view> record = peek(size);
    if (!record) carry_.reserve(size);  // growing by doubling would take twice the memory
    return record;
  }

  [[nodiscard]] std::uint64_t memory_for(std::uint64_t record_bytes) const {
    return shard_.type.has_row_reader() ? parquet::reading_bytes(record_bytes) : record_bytes;
  }

  [[nodiscard]] std::string_view carried() const {
    return std::string_view(carry_).substr(carry_used_);
  }

  void advance(std::size_t size) override {
    offset_ += size;
    if (carry_.empty()) {
      block_.remove_prefix(size);
      return;
    }
    carry_used_ += size;
    // A decoder that looks ahead leaves a rest. If that is in the block too, copying can stop.
    const std::size_t rest = carried().size();
    if (rest + block_.size() <= whole_block_.size()) {
      block_ = whole_block_.substr(whole_block_.size() - block_.size() - rest);
      carry_used_ = carry_.size();
    }
    // After a damaged length, the rest can be many records, too many to move for each one.
    if (2 * carry_used_ >= carry_.size()) carry_.erase(0, std::exchange(carry_used_, 0));
  }

  void deliver(std::string_view record, const std::function<void(row::Row&)>& parse) override {
    try {
      parse(row_);
      if (shard_.has_decoded_rows()) row::decode_types(row_);
      row::take_own_columns(row_);
      if (consumer_.on_row) {
        consumer_.on_row(row_);
        ++result_.intact;
        return;
      }
      name_fields();
    } catch (const row::UnsupportedRow& error) {
      const std::string why = fmt::format("record {}: {}", records_seen(), error.what());
      if (shard_.recorded == nullptr) throw Error(ErrorKind::usage, shard_.at(offset_), why);
      report_damaged_record("bad_record",
                            "the record has changed since it was written. Restore the shard");
      return;
    } catch (const FormatError& error) {
      report_damaged_record("bad_record",
                            fmt::format("{}. Write the shard again, or restore it", error.what()));
      return;
    }
    if (row_.cells.empty()) {
      note("empty_row", "this row has no values, so it does not become a sample");
      if (consumer_.on_empty_row) consumer_.on_empty_row(key());
    } else if (consumer_.take) {
      look_for_non_finite();
      pass_to_consumer(record);
    }
    ++result_.intact;
  }

  void name_fields() {
    if (consumer_.columns != nullptr && shard_.recorded == nullptr) {
      consumer_.columns->name_fields(row_);
    } else {
      columns_so_far_.add(row_);
      columns_so_far_.name_fields(row_);
    }
  }

  void look_for_non_finite() {
    for (const row::Cell& cell : row_.cells) {
      const std::string_view text = cell.content();
      if (saw_non_finite_ || cell.kind != row::Kind::json ||
          (text.find("NaN") == std::string_view::npos &&
           text.find("Inf") == std::string_view::npos))
        continue;
      saw_non_finite_ = json::replace_non_finite(text, "") != text;
      if (!saw_non_finite_) continue;
      note("non_finite", fmt::format("{} contains NaN or Infinity. Python's json module reads "
                                     "these values, but strict JSON parsers reject them",
                                     cell.name));
    }
  }

  [[nodiscard]] std::string key() const {
    return row_.key ? std::string(*row_.key)
                    : fmt::format("{}/{:08}", shard_.key_stem, records_seen());
  }

  void note(const char* code, const std::string& text) {
    findings_.add(Severity::note, code, shard_.at(offset_, key()), text);
  }

  void report_damaged_record(const char* code, const std::string& what) override {
    report(code, offset_, fmt::format("record {}: {}", records_seen(), what));
    ++result_.damaged;
  }

  bool abandon(const char* code, const std::string& what) override {
    is_abandoned_ = true;
    report(code, offset_, what + ". Restore the shard from a copy");
    return false;
  }

  void remark(Severity severity, const char* code, const std::string& what) override {
    findings_.add(severity, code, shard_.at(), what);
  }

  [[nodiscard]] RecordHints hints() const override { return shard_.record_hints; }

  [[nodiscard]] std::uint64_t records_seen() const { return result_.intact + result_.damaged; }

  void report(const char* code, std::uint64_t offset, const std::string& text) {
    has_faults_ = true;
    add_error(code, shard_.at(offset), text);
  }

  void pass_to_consumer(std::string_view record) {
    members_.clear();
    // An index lists members in the order of their bytes, which a shared column of MDS can change.
    if (shard_.recorded != nullptr)
      std::ranges::sort(row_.cells, {}, [](const row::Cell& cell) {
        return std::pair(cell.stored.data(), cell.stored.size());
      });
    for (row::Cell& cell : row_.cells) {
      const auto within = static_cast<std::uint64_t>(cell.stored.data() - record.data());
      ScannedMember& member =
          members_.emplace_back(ScannedMember{cell.name, {offset_ + within, cell.stored.size()}});
      if (consumer_.wants_checksums) member.extent.crc = crc32c(as_bytes(cell.stored));
      member.column = cell.column;
      member.is_decoded = cell.decoded.has_value();
      if (cell.decoded) member.payload = std::move(*cell.decoded);
      if (consumer_.wants_payload && consumer_.wants_payload(member) && !member.is_decoded) {
        member.payload = cell.stored;
      }
      if (consumer_.on_piece && !member.is_decoded) consumer_.on_piece(member, 0, cell.stored);
    }
    consumer_.take({key(), offset_, offset_ + record.size(), members_});
  }

  std::uint64_t memory_bytes_;
  std::unique_ptr<RecordDecoder> decoder_ = shard_.type.traits().make_decoder();
  std::string_view whole_block_;  ///< The latest.
  std::string_view block_;        ///< Its unread part.
  std::string carry_;             ///< The bytes that came before that part, if any are unread.
  std::size_t carry_used_ = 0;
  std::uint64_t offset_ = 0;
  bool is_abandoned_ = false;
  bool saw_non_finite_ = false;
  row::Row row_;
  row::Survey columns_so_far_;
};

}  // namespace

std::unique_ptr<ShardParser> make_record_parser(const ParseContext& context) {
  return std::make_unique<RecordParser>(context);
}

}  // namespace shard
