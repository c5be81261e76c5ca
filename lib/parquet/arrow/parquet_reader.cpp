// ParquetRowReader: reads a Parquet file in small batches, as records or as JSON lines.
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/json/records.h"
#include "formats/tfrecord/tfrecord.h"
#include "parquet/arrow/batch_reader.h"

namespace shard::parquet {
namespace {

class ParquetRowReader final : public BatchReader<ParquetReader> {
 public:
  ParquetRowReader(const ReadableFile& file, Refuse refuse) : BatchReader(file, refuse) {
    columns_ = guarded([&] { return open(); });
  }

  [[nodiscard]] std::uint64_t rows() const override {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(metadata_->num_rows(), 0));
  }

  /// The footer has only the groups' sizes. Ours end soon after 32 MiB, so a much larger one has a
  /// large row. Other writers may put many large rows in a page, which Arrow holds twice.
  [[nodiscard]] std::uint64_t memory_bytes() const override {
    std::uint64_t most = 0;
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      const auto all =
          static_cast<std::uint64_t>(std::max<std::int64_t>(group->total_byte_size(), 0));
      const std::uint64_t row =
          columns_.is_ours && all > 3 * large_row_bytes
              ? all
              : all / static_cast<std::uint64_t>(std::max<std::int64_t>(group->num_rows(), 1));
      if (row <= large_row_bytes || row > row::max_record_bytes) continue;
      // A record is a little larger than its values.
      most = std::max(most, reading_bytes(row + (1 << 20)) + (2 * std::min(all - row, 15 * row)));
    }
    return most;
  }

  bool read_records(std::string& out) override {
    if (rows_read_ < lost_until_) return put_lost_rows(out);
    if (out.capacity() > large_row_bytes) out.shrink_to_fit();  // before Arrow takes its memory
    try {
      return read([&](const arrow::RecordBatch& batch, std::int64_t at, bool is_valid) {
        const arrow::Status status =
            is_valid ? arrow::Status() : batch.Slice(at, 1)->ValidateFull();
        if (columns_.is_ours) {
          require(status);
          read_own_row(batch, at);
        } else if (status.ok()) {
          put_foreign_row(out, batch, at);
          return;
        } else {
          set_damaged(status.message());
        }
        tfrecord::put_record(out, row_);
      });
    } catch (const FormatError& error) {
      // Our index would not fit the rows after a gap.
      if (columns_.is_ours || rows_read_ >= group_end_ || group_end_ - rows_read_ > max_lost_rows)
        throw;
      batches_.reset();
      lost_until_ = group_end_;
      set_damaged(error.what());
      return put_lost_rows(out);
    }
  }

  bool read_lines(std::string& out) override {
    return read([&](const arrow::RecordBatch& batch, std::int64_t at, bool is_valid) {
      if (!is_valid) require(batch.Slice(at, 1)->ValidateFull());
      out += '{';
      for (int i = 0; i < batch.num_columns(); ++i) {
        json::put_string(out.append(i > 0 ? "," : ""), valid_utf8(batch.column_name(i)));
        try {
          put_json(out.append(":"), *batch.column(i), at);
        } catch (const FormatError& error) {
          throw FormatError(fmt::format("the column {}: {}", batch.column_name(i), error.what()));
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
  FileColumns open() {
    // By default Arrow would hold each row group whole, and not verify page checksums.
    ::parquet::ReaderProperties reading(arrow::system_memory_pool());
    reading.enable_buffered_stream();
    reading.set_buffer_size(256 << 10);
    reading.set_page_checksum_verification(true);
    ::parquet::ArrowReaderProperties converting(false);
    converting.set_pre_buffer(false);
    // In nanoseconds, Spark's times before 1678 or after 2261 would wrap around.
    converting.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    ::parquet::arrow::FileReaderBuilder builder;
    require(builder.Open(source_, reading));
    file_ = take(builder.memory_pool(arrow::system_memory_pool())->properties(converting)->Build());
    metadata_ = file_->parquet_reader()->metadata();
    if (metadata_->is_encryption_algorithm_set())
      refuse_(input_, ErrorKind::usage,
              "this file has encrypted columns. Write the file again without encryption");
    std::shared_ptr<arrow::Schema> schema;
    require(file_->GetSchema(&schema));
    return {*schema, metadata_->key_value_metadata().get()};
  }

  /// Gives the records that the writer was given: the key, and then the fields in order.
  void read_own_row(const arrow::RecordBatch& batch, std::int64_t at) {
    row_.cells.clear();
    row_.key = bytes_of(*batch.column(0), at);
    for (std::size_t i = 1; i < columns_.names.size(); ++i) {
      const arrow::Array& column = *batch.columns()[i];
      add_cells(row_, columns_.names[i], column, at);
      if (row_.cells.back().form == row::CellForm::null) {
        row_.cells.pop_back();
      } else if (!columns_.shared_fields[i].empty() && column.num_fields() == 2) {
        const auto path = bytes_of(*static_cast<const arrow::StructArray&>(column).field(1), at);
        for (const std::string& field : columns_.shared_fields[i]) {
          if (path == fmt::format("{}.{}", base_name(row_.key.value_or("")), field))
            row_.cells.back().name = field;
        }
      }
    }
    std::ranges::sort(row_.cells, {}, &row::Cell::name);
  }

  [[nodiscard]] FormatError miscounted(std::string_view claim, std::int64_t rows) const {
    return FormatError(
        fmt::format("{} a row count of {}, but the file contains {}", claim, rows, rows_read_));
  }

  /// Null at the end.
  std::shared_ptr<arrow::RecordBatch> next_batch() {
    while (true) {
      if (auto batch = batches_ ? take(batches_->Next()) : nullptr) {
        if (rows_read_ + batch->num_rows() == group_end_) batches_.reset();  // frees its pages
        return batch;
      }
      batches_.reset();
      if (rows_read_ != group_end_) throw miscounted("the row groups declare", group_end_);
      if (group_ == metadata_->num_row_groups()) return nullptr;
      const auto group = metadata_->RowGroup(group_++);
      group_end_ += std::clamp<std::int64_t>(group->num_rows(), 0, std::int64_t{1} << 31);
      file_->set_batch_size(rows_in_piece(group->total_byte_size(), group->num_rows()));
      batches_ = take(file_->GetRecordBatchReader({group_ - 1}));
    }
  }

  /// `visit` is told whether the whole batch is valid, so that one bad row need not cost the rest.
  template <class Visit>
  bool read(Visit visit) try {
    return guarded([&] {
      const std::shared_ptr<arrow::RecordBatch> batch = next_batch();
      if (!batch && rows_read_ != metadata_->num_rows())
        throw miscounted("the footer declares", metadata_->num_rows());
      if (!batch) return false;
      require(batch->Validate());
      const bool is_valid = batch->ValidateFull().ok();
      for (std::int64_t at = 0; at < batch->num_rows(); ++at, ++rows_read_)
        visit(*batch, at, is_valid);
      return true;
    });
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("row {}: {}", rows_read_, error.what()));
  }

  std::unique_ptr<::parquet::arrow::FileReader> file_;
  std::shared_ptr<::parquet::FileMetaData> metadata_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int group_ = 0;
  std::int64_t group_end_ = 0;  ///< The number of the row after the current group.
};

}  // namespace

std::unique_ptr<ParquetReader> open_reader(const ReadableFile& file, Refuse refuse) {
  return std::make_unique<ParquetRowReader>(file, refuse);
}

}  // namespace shard::parquet
