// ArrowWriter: writes rows as Parquet, with the metadata that Hugging Face expects.
#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/table_builder.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <map>
#include <utility>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/media/kind.h"
#include "parquet/arrow/bridge.h"

namespace shard::parquet {
namespace {

using json::JsonTree;
using row::Kind;

constexpr std::size_t written_batch_bytes = 1 << 20;
/// A reader fetches a row group at a time. Hugging Face's own are of up to 100 MB.
constexpr std::size_t group_bytes = 32 << 20;

/// Keeps what the consumer throws, which must not pass through Arrow.
class CallbackStream final : public arrow::io::OutputStream {
 public:
  explicit CallbackStream(std::function<void(Bytes)> consume) : consume_(std::move(consume)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (!closed_) consume_({static_cast<const std::byte*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      failure_ = std::current_exception();
      closed_ = true;
    }
    position_ += size;
    return {};
  }

  arrow::Status Close() override {
    closed_ = true;
    return {};
  }
  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::function<void(Bytes)> consume_;
  std::int64_t position_ = 0;
  bool closed_ = false;
  std::exception_ptr failure_;
};

bool is_image(const row::Column& column) {
  return column.kind == Kind::bytes && is_image_field(column.field);
}

/// Hugging Face's tools look for `image` and `label`.
std::string column_name(const row::Column& column, const Schema& schema) {
  if (!column.shared.empty()) return column.shared;
  const auto is_main_image = [](const row::Column& other) {
    return is_image(other) && is_primary_image_field(other.field);
  };
  const bool is_the_image =
      is_main_image(column) && std::ranges::count_if(schema.columns, is_main_image) == 1;
  const std::string usual = is_the_image ? "image" : column.field == "cls" ? "label" : column.field;
  return std::ranges::count(schema.columns, usual, &row::Column::field) == 0 ? usual : column.field;
}

std::shared_ptr<arrow::Schema> arrow_schema(const Schema& schema) {
  const auto value = [](const char* type) { return JsonTree{{"_type", "Value"}, {"dtype", type}}; };
  arrow::FieldVector fields{arrow::field(std::string(row::key_column), arrow::utf8())};
  JsonTree features = {{row::key_column, value("string")}};
  JsonTree renamed = JsonTree::object();
  for (const row::Column& column : schema.columns) {
    const std::string name = column_name(column, schema);
    if (!column.shared.empty()) {
      renamed[name].push_back(column.field);
      if (renamed[name].size() > 1) continue;
    } else if (name != column.field) {
      renamed[name] = column.field;
    }
    std::shared_ptr<arrow::DataType> type =
        column.kind == Kind::bytes ? arrow::binary() : arrow::utf8();
    features[name] = value(column.kind == Kind::bytes ? "binary" : "string");
    if (is_image(column)) {
      type = arrow::struct_({{"bytes", arrow::binary()}, {"path", arrow::utf8()}});
      features[name] = {{"_type", "Image"}};
    } else if (column.kind == Kind::integer) {
      type = arrow::int64();
      features[name] = column.field == "cls" && !schema.classes.empty()
                           ? JsonTree{{"_type", "ClassLabel"}, {"names", schema.classes}}
                           : value("int64");
    }
    fields.push_back(arrow::field(name, type));
  }
  const JsonTree info = {{"info", {{"features", features}}}};
  const auto text = [](const JsonTree& tree) {
    return tree.dump(-1, ' ', false, JsonTree::error_handler_t::replace);
  };
  return arrow::schema(
      fields, arrow::key_value_metadata({hugging_face_key, own_key}, {text(info), text(renamed)}));
}

std::shared_ptr<::parquet::WriterProperties> properties_for(const Schema& schema) {
  // Pages end only between batches of values, and a value may be a whole image.
  ::parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool())->write_batch_size(8)->enable_page_checksum();
  builder.disable_dictionary()->disable_statistics()->disable_write_page_index();
  builder.compression(arrow::Compression::UNCOMPRESSED);
  if (schema.codec != Codec::none) {
    builder
        .compression(schema.codec == Codec::zstd ? arrow::Compression::ZSTD
                                                 : arrow::Compression::GZIP)
        ->compression_level(schema.level);
  }
  return builder.build();
}

class ArrowWriter final : public RowWriter {
 public:
  ArrowWriter(const Schema& schema, std::function<void(Bytes)> consume)
      : stream_(std::make_shared<CallbackStream>(std::move(consume))) {
    const std::shared_ptr<arrow::Schema> types = arrow_schema(schema);
    for (const row::Column& column : schema.columns)
      columns_[column.field] = {column, types->GetFieldIndex(column_name(column, schema))};
    rows_ = take(arrow::RecordBatchBuilder::Make(types, arrow::system_memory_pool()));
    file_ = take(::parquet::arrow::FileWriter::Open(
        *types, arrow::system_memory_pool(), stream_, properties_for(schema),
        ::parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }
  ArrowWriter(const ArrowWriter&) = delete;
  ArrowWriter& operator=(const ArrowWriter&) = delete;
  /// Arrow's destructor would write a footer, when the consumer may be gone.
  ~ArrowWriter() override { std::ignore = stream_->Close(); }

  void add(const row::Row& row) override {
    const std::string_view key = row.key.value_or("");
    require(rows_->GetFieldAs<arrow::StringBuilder>(0)->Append(key));
    batched_bytes_ += key.size();
    for (const row::Cell& cell : row.cells) {
      const auto& [column, number] = columns_.at(cell.name);
      append(*rows_->GetField(number), column, key, cell.content());
      batched_bytes_ += cell.content().size();
    }
    for (int number = 1; number < rows_->num_fields(); ++number) {
      arrow::ArrayBuilder& builder = *rows_->GetField(number);
      if (builder.length() < rows_->GetField(0)->length()) require(builder.AppendNull());
    }
  }

  void flush_if_full() override {
    if (batched_bytes_ >= written_batch_bytes) flush();
  }

  void close() override {
    flush();
    require(file_->Close());
    stream_->rethrow();
  }

 private:
  static void append(arrow::ArrayBuilder& builder, const row::Column& column, std::string_view key,
                     std::string_view content) {
    if (column.kind == Kind::integer) {
      require(static_cast<arrow::Int64Builder&>(builder).Append(
          row::exact_integer(content).value_or(0)));
    } else if (is_image(column)) {
      auto& file = static_cast<arrow::StructBuilder&>(builder);
      require(file.Append());
      require(static_cast<arrow::BinaryBuilder*>(file.field_builder(0))->Append(content));
      require(static_cast<arrow::BinaryBuilder*>(file.field_builder(1))
                  ->Append(std::string(base_name(key)) + '.' + column.field));
    } else {
      require(static_cast<arrow::BinaryBuilder&>(builder).Append(content));
    }
  }

  void flush() {
    if (rows_->GetField(0)->length() == 0) return;
    const std::shared_ptr<arrow::RecordBatch> batch = take(rows_->Flush());
    const std::size_t bytes = std::exchange(batched_bytes_, 0);
    if (bytes > large_row_bytes) {
      // A table is a row group of its own, which Arrow writes without buffering one more copy.
      require(file_->WriteTable(*take(arrow::Table::FromRecordBatches({batch}))));
      grouped_bytes_ = 0;
    } else {
      if (grouped_bytes_ >= group_bytes) {
        require(file_->NewBufferedRowGroup());
        grouped_bytes_ = 0;
      }
      require(file_->WriteRecordBatch(*batch));
      grouped_bytes_ += bytes;
    }
    stream_->rethrow();
  }

  /// By field, with the number of its column in the file.
  std::map<std::string, std::pair<row::Column, int>> columns_;
  std::shared_ptr<CallbackStream> stream_;
  std::unique_ptr<arrow::RecordBatchBuilder> rows_;
  std::unique_ptr<::parquet::arrow::FileWriter> file_;
  std::size_t batched_bytes_ = 0;
  std::size_t grouped_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> create_writer(const Schema& schema, std::function<void(Bytes)> consume) {
  return std::make_unique<ArrowWriter>(schema, std::move(consume));
}

}  // namespace shard::parquet
