#include "writer/record_encoders.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/mds/layout.h"
#include "formats/tfrecord/example.h"
#include "formats/tfrecord/framing.h"

namespace shard {
namespace {

[[noreturn]] void refuse(std::string_view key, const std::string& why) {
  throw Error(ErrorKind::data, {.key = std::string(key)}, why);
}

void require_size(std::string_view key, std::span<const Value> values, std::uint64_t bytes) {
  if (bytes <= row::max_record_bytes) return;
  const Value& largest =
      *std::ranges::max_element(values, {}, [](const Value& value) { return value.member->size; });
  refuse(key,
         fmt::format("its field {} takes it past the 2 GiB that this format holds in a sample; "
                     "--drop that field, or choose webdataset",
                     largest.member->field));
}

class TfRecordEncoder final : public RecordEncoder {
 public:
  std::string frame(std::string_view key, std::span<Value> values) override {
    const tfrecord::Feature own{row::key_column, key.size()};
    std::uint64_t bytes = own.bytes();
    for (Value& value : values) {
      if (value.number)
        tfrecord::put_varint(value.encoded, static_cast<std::uint64_t>(*value.number));
      bytes += feature_of(value).bytes();
    }
    require_size(key, values, bytes + 32);
    std::string& opening = values.front().lead;
    tfrecord::put_opening(opening, bytes);
    header_crc_ = crc32c(as_bytes(opening).first(tfrecord::header_bytes));
    own.put_lead(opening);
    opening += key;
    for (Value& value : values) feature_of(value).put_lead(value.lead);
    return {};
  }

  std::string close(std::uint32_t crc, std::uint64_t begin, std::uint64_t end) override {
    std::string footer;
    put(footer,
        tfrecord::masked(crc32c_join(header_crc_, crc, end - begin - tfrecord::header_bytes)));
    return footer;
  }

 private:
  static tfrecord::Feature feature_of(const Value& value) {
    return {value.member->field, value.number ? value.encoded.size() : value.member->size,
            value.number.has_value()};
  }

  std::uint32_t header_crc_ = 0;
};

class MdsEncoder final : public RecordEncoder {
 public:
  MdsEncoder(const OutputFormat& target, std::uint64_t most_samples)
      : columns_(mds::columns_for(target.columns)),
        config_(mds::encode_config(columns_, target.codec)),
        offsets_{mds::table_bytes(most_samples) + config_.size()} {}

  std::string frame(std::string_view key, std::span<Value> values) override {
    std::string sizes;
    std::string tail;
    std::uint64_t bytes = key.size();
    auto value = values.begin();
    for (const mds::MdsColumn& column : columns_) {
      if (column.name == row::key_column) {
        put(sizes, static_cast<std::uint32_t>(key.size()));
        (value == values.end() ? tail : value->lead) = key;
        continue;
      }
      if (value == values.end() || value->member->field != column.name) {
        refuse(key, fmt::format("it lacks the field {0}, and in MDS every sample has every column; "
                                "pass --require {0} or --drop {0}",
                                column.name));
      }
      if (value->number) {
        put(value->encoded, static_cast<std::uint64_t>(*value->number));
      } else {
        put(sizes, static_cast<std::uint32_t>(value->member->size));
      }
      bytes += (value++)->member->size;
    }
    require_size(key, values, bytes + (8 * columns_.size()));
    values.front().lead.insert(0, sizes);
    return tail;
  }

  std::string close(std::uint32_t /*crc*/, std::uint64_t /*begin*/, std::uint64_t end) override {
    if (end > mds::max_shard_bytes) {
      throw Error(ErrorKind::usage, {}, "an MDS shard holds less than 4 GiB; make more shards");
    }
    offsets_.push_back(end);
    return {};
  }

  [[nodiscard]] std::size_t head_bytes() const override { return offsets_.front(); }

  /// Skipped samples leave room, which the description takes up as white space.
  [[nodiscard]] std::string head() const override {
    std::string out;
    put(out, static_cast<std::uint32_t>(offsets_.size() - 1));
    for (const std::uint64_t offset : offsets_) put(out, static_cast<std::uint32_t>(offset));
    out += config_;
    out.resize(head_bytes(), ' ');
    return out;
  }

 private:
  std::vector<mds::MdsColumn> columns_;
  std::string config_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace

std::unique_ptr<RecordEncoder> RecordEncoder::make(const OutputFormat& target,
                                                   std::uint64_t most_samples) {
  if (target.type.format == Format::mds) return std::make_unique<MdsEncoder>(target, most_samples);
  return std::make_unique<TfRecordEncoder>();
}

}  // namespace shard
