// RecordIO's RecordDecoder: finds the records, and makes a row of each one that is a sample.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "formats/image/sniff.h"
#include "formats/recordio/recordio.h"

namespace shard::recordio {
namespace {

/// The data of a record in several parts, whose headers have been checked.
std::string join_parts(std::string_view record) {
  std::string data;
  while (const std::optional<PartHeader> part = parse_part_header(record)) {
    if (!part->begins_record()) data += magic;
    data += record.substr(part_header_bytes, part->length);
    record.remove_prefix(part->stored_bytes());
  }
  return data;
}

std::string label_as_json(float label) {
  const bool is_integer = std::trunc(label) == label && std::abs(label) < 0x1p62F;
  return is_integer ? std::to_string(static_cast<std::int64_t>(label))
                    : row::float_text(label, true);
}

std::string labels_as_json(std::span<const float> labels) {
  std::string list;
  for (const float label : labels) list.append(list.empty() ? "[" : ",") += label_as_json(label);
  return list + ']';
}

/// `stored` is the whole record. If a label has a fraction, row::Survey makes its column JSON.
void add_numbers(row::Row& row, const LabelledRecord& record, std::string_view stored,
                 bool first_label_is_class) {
  const auto add = [&](const char* name, row::Kind kind, std::string text) {
    row.cells.push_back(
        {.name = name, .kind = kind, .stored = stored.substr(0, 0), .decoded = std::move(text)});
  };
  if (record.labels.size() == 1 || first_label_is_class)
    add("label", row::Kind::integer, label_as_json(record.labels.front()));
  if (record.labels.size() > 1)
    add(first_label_is_class ? "labels" : "label", row::Kind::json, labels_as_json(record.labels));
  add("id", row::Kind::integer, std::to_string(record.id));
  if (record.id2 != 0) add("id2", row::Kind::integer, std::to_string(record.id2));
}

class RecordIoDecoder final : public RecordDecoder {
 public:
  bool step(RecordStream& stream) override { return read_record(stream, false); }

  void finish(RecordStream& stream) override {
    while (read_record(stream, true)) {
    }
    if (!is_searching_ && stream.peek(1)) {
      stream.abandon("truncated", "the shard is truncated in the middle of a record");
    } else if (!saw_damage_) {
      compare_counts(stream);
    }
    describe_records(stream);
  }

 private:
  bool read_record(RecordStream& stream, bool is_at_end) {
    while (true) {
      if (record_bytes_ > 0 && !is_at_end && !stream.peek_claimed(record_bytes_)) return false;
      if (has_last_part_) break;
      const auto bytes = stream.peek(record_bytes_ + part_header_bytes);
      if (!bytes) return false;
      const std::optional<PartHeader> part = parse_part_header(bytes->substr(record_bytes_));
      if (!part || part->begins_record() != (record_bytes_ == 0)) return skip_damage(stream);
      record_bytes_ += part->stored_bytes();
      has_last_part_ = part->ends_record();
    }
    // With no checksum, only the next magic number confirms the record's length.
    const auto with_next = stream.peek(record_bytes_ + magic.size());
    if (with_next && !with_next->ends_with(magic)) return skip_damage(stream);
    const auto bytes = with_next || !is_at_end ? with_next : stream.peek(record_bytes_);
    if (!bytes) return false;
    is_searching_ = has_last_part_ = false;
    take(stream, bytes->substr(0, record_bytes_));
    stream.advance(std::exchange(record_bytes_, 0));
    return true;
  }

  /// Writers keep the magic number out of the data, so the next one begins a part.
  bool skip_damage(RecordStream& stream) {
    if (!std::exchange(is_searching_, true)) {
      stream.report_damaged_record("bad_header",
                                   "the record does not begin with RecordIO's magic number, or the "
                                   "next record does not follow it. Restore the shard from a copy");
    }
    saw_damage_ = true;
    has_last_part_ = false;
    record_bytes_ = 0;
    stream.advance(magic.size());
    return true;
  }

  void take(RecordStream& stream, std::string_view stored) {
    const PartHeader part = parse_part_header(stored).value();
    const std::string joined = part.ends_record() ? "" : join_parts(stored);
    const std::optional<LabelledRecord> record =
        parse_labelled(part.ends_record() ? stored.substr(part_header_bytes, part.length) : joined);
    if (record && is_key_range(stream, *record)) {
      ++key_ranges_;
      return;
    }
    const bool is_face_set = stream.hints().has_key_ranges || end_of_images_;
    stream.deliver(stored, [&](row::Row& row) {
      if (!record) refuse_record();
      row = {};
      add_numbers(row, *record, stored, is_face_set);
      if (record->payload.empty()) return;
      row.cells.push_back(
          {.name = "image", .stored = record->payload, .form = row::CellForm::file});
      if (part.ends_record()) return;
      row.cells.back().stored = stored.substr(part_header_bytes, part.length);
      row.cells.back().decoded = record->payload;
    });
    ++samples_;
    if (record && !sniff_image(record->payload)) ++without_image_;
    if (record && record->labels.size() > 1 && !is_face_set) ++label_lists_;
  }

  [[noreturn]] void refuse_record() const {
    if (samples_ + key_ranges_ > 0 || saw_damage_)
      throw FormatError("the record is too short for its labels");
    throw row::UnsupportedRow(
        "the record does not begin with the labels that mxnet.recordio.pack writes, and other "
        "contents are not supported. Read the file with MXNet, and write the samples with "
        "shardpack.Writer in Python");
  }

  /// Without an index, InsightFace's header is recognised only when it arrives.
  bool is_key_range(const RecordStream& stream, const LabelledRecord& record) {
    const RecordHints hints = stream.hints();
    if (!hints.records && !end_of_images_ && record.id == 0)
      end_of_images_ = record.end_of_images();
    return record.is_key_range() && (hints.has_key_ranges || end_of_images_);
  }

  void compare_counts(RecordStream& stream) const {
    const std::optional<std::uint64_t> listed = stream.hints().records;
    if (listed && samples_ + key_ranges_ < *listed) {
      stream.abandon("truncated",
                     fmt::format("the shard ends after {} of the {} records in its .idx file",
                                 samples_ + key_ranges_, *listed));
    } else if (end_of_images_ &&
               static_cast<float>(samples_ + 1) != static_cast<float>(*end_of_images_)) {
      stream.abandon("count_mismatch",
                     fmt::format("the header record counts {} images, but the shard contains {}",
                                 *end_of_images_ - 1, samples_));
    } else if (!listed && !end_of_images_) {
      stream.remark(Severity::note, "unverified_count",
                    "no .idx file was read for this shard, so nothing would show if it were cut "
                    "between two records");
    }
  }

  void describe_records(RecordStream& stream) const {
    if (key_ranges_ > 0) {
      stream.remark(Severity::note, "identity_records",
                    fmt::format("InsightFace's header and identity records ({} in all) hold no "
                                "image, so they are not samples. Each image's first label is its "
                                "class",
                                key_ranges_));
    }
    if (label_lists_ > 0) {
      stream.remark(
          end_of_images_ ? Severity::warning : Severity::note, "label_lists",
          fmt::format("{} of the records have several labels, which are kept in label.json. They "
                      "have no cls{}",
                      label_lists_,
                      end_of_images_ ? ", because InsightFace's header record comes after them. "
                                       "Put the .idx file beside the uncompressed shard"
                                     : ""));
    }
    if (without_image_ > 0) {
      stream.remark(Severity::warning, "not_images",
                    fmt::format("{} of the records hold no image file after their labels. Whatever "
                                "they hold is kept unchanged in the field image. If they should be "
                                "images, restore the shard from a copy",
                                without_image_));
    }
  }

  std::uint64_t record_bytes_ = 0;  ///< Of the current record's parts so far.
  bool has_last_part_ = false;
  bool is_searching_ = false;
  bool saw_damage_ = false;
  std::optional<std::uint64_t> end_of_images_;  ///< From a header that no index led to.
  std::uint64_t samples_ = 0;
  std::uint64_t key_ranges_ = 0;
  std::uint64_t label_lists_ = 0;
  std::uint64_t without_image_ = 0;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_decoder() { return std::make_unique<RecordIoDecoder>(); }

}  // namespace shard::recordio
