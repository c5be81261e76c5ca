// ArrowReader: reads a Parquet file in small batches, as records or as JSON lines.
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include "formats/common/text.h"
#include "formats/json/records.h"
#include "formats/json/tree.h"
#include "formats/tfrecord/tfrecord.h"
#include "parquet/arrow/bridge.h"

namespace shard::parquet {
namespace {

using json::JsonTree;

constexpr std::int64_t batch_bytes = 2 << 20;

class ArrowReader final : public RowReader {
 public:
  explicit ArrowReader(int descriptor) {
    // By default Arrow would hold each row group whole, and not verify page checksums.
    ::parquet::ReaderProperties reading(arrow::system_memory_pool());
    reading.enable_buffered_stream();
    reading.set_buffer_size(256 << 10);
    reading.set_page_checksum_verification(true);
    ::parquet::ArrowReaderProperties converting(false);
    converting.set_pre_buffer(false);
    ::parquet::arrow::FileReaderBuilder builder;
    require(builder.Open(take(arrow::io::ReadableFile::Open(fcntl(descriptor, F_DUPFD_CLOEXEC, 0))),
                         reading));
    file_ = take(builder.memory_pool(arrow::system_memory_pool())->properties(converting)->Build());
    metadata_ = file_->parquet_reader()->metadata();
    std::shared_ptr<arrow::Schema> schema;
    require(file_->GetSchema(&schema));
    names_ = schema->field_names();
    fields_ = names_;
    read_classes();
    read_field_names();
  }

  [[nodiscard]] std::vector<std::string> classes() const override { return classes_; }

  bool read_records(std::string& out) override {
    return read([&](const arrow::ArrayVector& columns, std::int64_t at) {
      row_.cells.clear();
      for (std::size_t i = 0; i < columns.size(); ++i)
        add_cells(row_, fields_[i], *columns[i], at, !is_ours_);
      row::name_fields(row_);
      tfrecord::put_record(out, row_);
    });
  }

  bool read_lines(std::string& out) override {
    return read([&](const arrow::ArrayVector& columns, std::int64_t at) {
      out += '{';
      for (std::size_t i = 0; i < columns.size(); ++i) {
        json::put_string(out.append(i > 0 ? "," : ""), valid_utf8(names_[i]));
        try {
          put_json(out.append(":"), *columns[i], at);
        } catch (const FormatError& error) {
          throw FormatError(fmt::format("the column {}: {}", names_[i], error.what()));
        }
      }
      out += "}\n";
    });
  }

  [[nodiscard]] double share_read() const override {
    return rows_read_ >= metadata_->num_rows()
               ? 1
               : static_cast<double>(rows_read_) / static_cast<double>(metadata_->num_rows());
  }

 private:
  [[nodiscard]] JsonTree metadata_json(const char* key) const {
    const auto& notes = metadata_->key_value_metadata();
    return notes && notes->Contains(key) ? json::parse_tree(take(notes->Get(key))) : JsonTree();
  }

  /// The labels are the column `label`, or else the only ClassLabel column.
  void read_classes() {
    const JsonTree notes = metadata_json(hugging_face_key);
    const JsonTree::json_pointer place("/info/features");
    if (!notes.is_object() || !notes.contains(place)) return;
    std::map<std::string, JsonTree> lists;
    for (const auto& [name, feature] : notes[place].items()) {
      const bool has_names = feature.contains("names") && feature["names"].is_array();
      if (has_names && std::ranges::all_of(feature["names"], &JsonTree::is_string))
        lists[name] = feature["names"];
    }
    const bool has_label_column = is_one_of("label", names_) || is_one_of("cls", names_);
    const auto labels = lists.size() == 1 && !has_label_column ? lists.begin()
                        : lists.contains("cls")                ? lists.find("cls")
                                                               : lists.find("label");
    if (labels == lists.end()) return;
    classes_ = labels->second;
    std::ranges::replace(fields_, labels->first, std::string("cls"));
  }

  void read_field_names() {
    const JsonTree renamed = metadata_json(own_key);
    is_ours_ = renamed.is_object();
    for (std::size_t i = 0; is_ours_ && i < names_.size(); ++i) {
      const auto field = renamed.find(names_[i]);
      fields_[i] =
          field != renamed.end() && field->is_string() ? field->get<std::string>() : names_[i];
    }
  }

  /// Null at the end.
  std::shared_ptr<arrow::RecordBatch> next_batch() {
    while (true) {
      if (auto batch = batches_ ? take(batches_->Next()) : nullptr) return batch;
      if (group_ == metadata_->num_row_groups()) return nullptr;
      const auto group = metadata_->RowGroup(group_);
      const std::int64_t row_bytes =
          group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1);
      // A dictionary can make large values look small.
      file_->set_batch_size(
          std::clamp<std::int64_t>(batch_bytes / std::max<std::int64_t>(row_bytes, 1), 1, 64));
      batches_ = take(file_->GetRecordBatchReader({group_++}));
    }
  }

  template <class Visit>
  bool read(Visit visit) try {
    const std::shared_ptr<arrow::RecordBatch> batch = next_batch();
    if (!batch && rows_read_ != metadata_->num_rows())
      throw FormatError("it lacks rows that it declares");
    if (!batch) return false;
    require(batch->ValidateFull());
    for (std::int64_t at = 0; at < batch->num_rows(); ++at, ++rows_read_)
      visit(batch->columns(), at);
    return true;
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("row {}: {}", rows_read_, error.what()));
  } catch (const ::parquet::ParquetException& error) {
    throw FormatError(error.what());
  }

  std::unique_ptr<::parquet::arrow::FileReader> file_;
  std::shared_ptr<::parquet::FileMetaData> metadata_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<std::string> names_;
  std::vector<std::string> fields_;  ///< For each column, its name or the field that it stands for.
  std::vector<std::string> classes_;
  bool is_ours_ = false;
  int group_ = 0;
  std::int64_t rows_read_ = 0;
  row::Row row_;
};

}  // namespace

std::unique_ptr<RowReader> open_reader(int descriptor) try {
  return std::make_unique<ArrowReader>(descriptor);
} catch (const ::parquet::ParquetException& error) {
  throw FormatError(error.what());
}

}  // namespace shard::parquet
