// RecordShardWriter: the ShardWriter of formats with typed columns, through their RecordEncoder.
#include <algorithm>
#include <map>
#include <numeric>

#include "base/message.h"
#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "formats/json/inspect.h"
#include "writer/shard_writer.h"

namespace shard {
namespace {

using row::Kind;

/// A typed value is validated in memory, whole.
constexpr std::uint64_t max_typed_bytes = 64 << 20;

class RecordShardWriter final : public ShardWriter {
 public:
  RecordShardWriter(const WriterContext& context, Path folder, const ShardInfo& planned)
      : target_(context.target),
        pool_(context.pool),
        folder_(std::move(folder)),
        entry_{.name = planned.name, .split = planned.split, .type = target_.type},
        traits_(target_.type.traits()),
        encoder_(traits_.make_encoder(target_.columns, target_.codec, planned.samples)),
        sink_(ShardSink::open(context, folder_ / staged_name(planned.name), planned.bytes,
                              encoder_->header().size())),
        // In memory, a buffer that stays in the core's own cache is quickest.
        out_(pool_, File::open_folder(folder_).lives_in_memory() ? 256 << 10 : 2 << 20,
             [this](Buffer buffer, Bytes data) { sink_->append(std::move(buffer), data); }) {
    out_.move_to(encoder_->header().size());
    std::map<std::string_view, const row::Column*> by_name;
    for (const row::Column& column : target_.columns) {
      has_shared_columns_ = has_shared_columns_ || !column.shared.empty();
      if (traits_.columns == ColumnRule::required) by_name.emplace(name_of_column(column), &column);
    }
    for (const auto& [name, column] : by_name) required_.push_back(column);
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
      const std::span value =
          typed.emplace_back(members[i].size + page_bytes).span().first(members[i].size);
      if (!fill(i, 0, value)) return false;
      members[i].payload = value.data();
    }

    out_.flush();
    const std::function<void()> rewind = sink_->mark();
    const std::pair at_mark(crc_, size());
    const Buffer piece(piece_bytes + page_bytes);
    const auto learn_from_fill = [&] {
      for (std::size_t i = 0; i < members.size(); ++i) {
        members[i].image = sample.members[i].image;
        members[i].media = sample.members[i].media;
      }
    };
    const auto stream = [&](std::size_t i) {
      for (std::uint64_t offset = 0; offset == 0 || offset < members[i].size;
           offset += piece_bytes) {
        const std::span part =
            piece.span().first(std::min<std::uint64_t>(piece_bytes, members[i].size - offset));
        if (!fill(i, offset, part)) return false;
        put(part);
      }
      learn_from_fill();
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
    const std::string header = encoder_->header();
    const std::uint32_t header_crc = crc32c(as_bytes(header));
    index_.prefix_first_header(header_crc, header.size());
    if (const auto stored = sink_->finish(header))
      std::tie(entry_.bytes, entry_.crc) = std::pair(stored->bytes, stored->crc);
    return stage_indexes(
        folder_, entry_,
        index_.finish(size(), crc32c_join(header_crc, crc_.whole(), size() - header.size())));
  }

 private:
  [[noreturn]] static void refuse(std::string_view key, const Message& why) {
    throw make_error(ErrorKind::data, {.key = std::string(key)}, why);
  }

  [[noreturn]] void refuse_type(std::string_view key, std::string_view field,
                                std::string_view why) const {
    refuse(key, message("the field {0} of this sample {1}, so {2} cannot store it in a typed "
                        "column. Fix the value, or store the field as bytes with <raw {0}>",
                        field, why, traits_.name));
  }

  /// Null if the dataset has none for this field.
  [[nodiscard]] const row::Column* column_of(std::string_view field) const {
    const auto column =
        std::ranges::lower_bound(target_.columns, field, std::less<>(), &row::Column::field);
    return column != target_.columns.end() && column->field == field ? &*column : nullptr;
  }

  [[nodiscard]] Kind kind_of(std::string_view key, const MemberData& member) const {
    const row::Column* column = column_of(member.field);
    const bool is_known = column != nullptr;
    if (traits_.columns == ColumnRule::per_sample) {
      return (is_known ? column->kind : row::kind_of(member.field)) == Kind::integer ? Kind::integer
                                                                                     : Kind::bytes;
    }
    if (!is_known)
      refuse(key, message("this sample has the field {}, but the dataset has no column for that "
                          "field. Leave the field out",
                          member.field));
    if (column->kind != Kind::bytes && member.size > max_typed_bytes)
      refuse_type(key, member.field, "is larger than 64 MiB");
    return column->kind;
  }

  /// Refuses a value that would not read back the same, or that the format's reader would fail on.
  [[nodiscard]] RecordValue value_of(std::string_view key, const MemberData& member) const {
    const Kind kind = kind_of(key, member);
    RecordValue value{member.field, member.size};
    if (kind == Kind::bytes) return value;
    const std::string_view text = as_text({member.payload, member.size});
    if (kind == Kind::integer) {
      const std::optional<std::int64_t> number = row::exact_integer(text);
      if (!number)
        refuse_type(
            key, member.field,
            "is not a plain signed 64-bit integer (spaces and line breaks are not allowed)");
      if (traits_.layout == ShardLayout::records) value.number = number;  // Arrow converts its own
    } else if (!is_utf8(text)) {
      refuse_type(key, member.field, "is not valid UTF-8");
    } else if (kind == Kind::json && traits_.has_json_type && !json::is_valid(text)) {
      refuse_type(key, member.field, "is not valid JSON");
    }
    return value;
  }

  static std::string_view name_of_column(const row::Column& column) {
    return column.shared.empty() ? column.field : column.shared;
  }

  [[nodiscard]] std::string_view shared_column_of(std::string_view field) const {
    const row::Column* column = column_of(field);
    return column != nullptr ? column->shared : std::string_view();
  }

  /// Refuses two fields of one column. Only a format that requires every column needs their order.
  void order_by_column(const SampleData& sample) {
    const auto column_name = [&](std::size_t i) {
      const std::string_view shared = shared_column_of(sample.members[i].field);
      return shared.empty() ? sample.members[i].field : shared;
    };
    std::ranges::sort(order_, {}, column_name);
    const auto first = std::ranges::adjacent_find(order_, {}, column_name);
    if (first != order_.end()) {
      refuse(sample.key, message("this sample has both the fields {} and {}, but the dataset "
                                 "stores them in the same column, {}. Leave one of them out",
                                 sample.members[first[0]].field, sample.members[first[1]].field,
                                 column_name(*first)));
    }
    if (required_.empty()) std::ranges::sort(order_);
  }

  [[noreturn]] void refuse_missing(std::string_view key, const row::Column& column) const {
    // Requiring `jpg` would also leave out the samples that have a `png` in its place.
    const Message remedy =
        column.shared.empty()
            ? message("Pass <require {}> to leave out samples without this field", column.field)
            : message("Leave out the samples without this field");
    refuse(key, message("this sample does not have the field {}, but {} requires every column in "
                        "every sample. ",
                        column.field, traits_.title) +
                    remedy + message(", or choose another format"));
  }

  /// Fills `order_` and `values_`, and returns what follows the last of them.
  std::string begin_record(const SampleData& sample) {
    values_.clear();
    order_.resize(sample.members.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (has_shared_columns_) order_by_column(sample);
    for (const std::size_t i : order_) values_.push_back(value_of(sample.key, sample.members[i]));
    // Arrow takes the fields, and puts each in its column.
    if (has_shared_columns_ && traits_.layout == ShardLayout::records) {
      for (RecordValue& value : values_) value.shared_column = shared_column_of(value.field);
    }
    for (std::size_t i = 0; i < required_.size(); ++i) {
      const row::Column& column = *required_[i];
      if (i < values_.size() && values_[i].column() == name_of_column(column)) continue;
      refuse_missing(sample.key, column);
    }
    RecordEncoder::Framing framing = encoder_->begin_record(sample.key, values_);
    if (framing.max_bytes > row::max_record_bytes) {
      refuse(sample.key,
             message("the field {} makes this sample larger than 2 GiB, the limit for a sample in "
                     "this format. Leave that field out, or use the webdataset format",
                     std::ranges::max_element(values_, {}, &RecordValue::size)->field));
    }
    return std::move(framing.suffix);
  }

  void put(Bytes bytes) {
    crc_.update(bytes);
    out_.put(bytes);
  }

  /// `stream` writes a member that has no payload, or returns false.
  template <class Stream>
  bool write(const SampleData& sample, Stream stream) {
    const std::string suffix = begin_record(sample);
    const std::uint64_t begin = size();
    const std::uint32_t crc_before = crc_.whole();
    extents_.clear();
    for (const std::size_t number : order_) {
      const MemberData& member = sample.members[number];
      const RecordValue& value = values_[extents_.size()];
      put(as_bytes(value.prefix));
      Extent& extent = extents_.emplace_back(Extent{.offset = size(), .header_crc = crc_.part()});
      crc_.begin_part();
      if (value.number) {
        put(as_bytes(value.encoded_number));
      } else if (member.payload != nullptr) {
        put({member.payload, member.size});
      } else if (!stream(number)) {
        return false;
      }
      extent.size = size() - extent.offset;
      extent.crc = crc_.part();
      crc_.begin_part();
    }
    put(as_bytes(suffix));
    put(as_bytes(encoder_->end_record(crc32c_join(crc_before, crc_.whole(), size() - begin), begin,
                                      size())));
    require_usage(size() <= traits_.max_shard_bytes,
                  "an {} shard must be smaller than {} GiB. Make more shards", traits_.title,
                  divide_up(traits_.max_shard_bytes, 1 << 30));
    add_to_index(sample);
    return true;
  }

  void add_to_index(const SampleData& sample) {
    index_.add_sample(sample.key);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const MemberData& member = sample.members[order_[i]];
      index_.add_member(member.field, member.source, extents_[i], member.image, member.media);
      if (values_[i].number) index_.add_decoded_value(as_text({member.payload, member.size}));
    }
  }

  const OutputFormat& target_;
  BufferPool& pool_;
  Path folder_;
  ShardEntry entry_;
  const FormatTraits& traits_;
  std::unique_ptr<RecordEncoder> encoder_;
  std::unique_ptr<ShardSink> sink_;
  BufferedWriter out_;
  IndexBuilder index_{false};
  SegmentedCrc crc_;  ///< Of everything after the header.
  bool has_shared_columns_ = false;
  std::vector<const row::Column*> required_;  ///< In the order of their names.
  std::vector<std::size_t> order_;            ///< The sample's members, as they are written.
  std::vector<RecordValue> values_;
  std::vector<Extent> extents_;
};

}  // namespace

std::unique_ptr<ShardWriter> make_record_writer(const WriterContext& context, const Path& folder,
                                                const ShardInfo& planned) {
  return std::make_unique<RecordShardWriter>(context, folder, planned);
}

}  // namespace shard
