// BatchReader: what the readers of Parquet and Arrow files share, which turns batches into rows.
#pragma once

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/exception.h>

#include "formats/tfrecord/tfrecord.h"
#include "parquet/arrow/bridge.h"
#include "parquet/arrow/columns.h"
#include "parquet/arrow/source.h"

namespace shard::parquet {

/// Rows are passed on in pieces of about this size.
inline constexpr std::int64_t batch_bytes = 2 << 20;
/// A damaged file can claim any number of rows for a group or a batch.
inline constexpr std::int64_t max_lost_rows = 10'000'000;

/// `Interface` is RowReader, or derives from it. The subclass's constructor sets `columns_`.
template <class Interface>
class BatchReader : public Interface {
 public:
  BatchReader(const ReadableFile& file, Refuse refuse)
      : input_(file), refuse_(refuse), source_(std::make_shared<ArrowSource>(file)) {}

  [[nodiscard]] std::map<std::string, std::vector<std::string>> class_lists() const override {
    return columns_.class_lists;
  }
  [[nodiscard]] std::map<std::string, std::string> time_zones() const override {
    return columns_.time_zones;
  }

 protected:
  /// Separates read errors and unsupported data from damage.
  template <class Call>
  std::invoke_result_t<Call> guarded(Call call) try {
    return call();
  } catch (const row::UnsupportedRow& error) {
    source_->rethrow();
    const bool is_missing = dynamic_cast<const MissingFile*>(&error) != nullptr;
    refuse_(input_, is_missing ? ErrorKind::data : ErrorKind::usage,
            fmt::format("row {}: {}", rows_read_, error.what()));
    throw;
  } catch (const FormatError&) {
    source_->rethrow();
    throw;
  } catch (const ::parquet::ParquetException& error) {
    source_->rethrow();
    throw FormatError(error.what());
  }

  /// The number of rows that make a piece, if `rows` of them have `bytes`.
  static std::int64_t rows_in_piece(std::int64_t bytes, std::int64_t rows) {
    const std::int64_t row_bytes = bytes / std::max<std::int64_t>(rows, 1);
    // A dictionary can make large values look small.
    return std::clamp<std::int64_t>(batch_bytes / std::max<std::int64_t>(row_bytes, 1), 1, 64);
  }

  /// The row must be valid.
  void put_foreign_row(std::string& out, const arrow::RecordBatch& batch, std::int64_t at) {
    row_.cells.clear();
    for (std::size_t i = 0; i < columns_.names.size(); ++i)
      add_cells(row_, columns_.names[i], *batch.columns()[i], at);
    row::encode_types(row_);
    tfrecord::put_record(out, row_);
  }

  void set_damaged(const std::string& why) {
    row_.cells = {{.decoded = why.substr(0, why.find('\n')), .form = row::CellForm::damaged}};
    row::encode_types(row_);
  }

  /// Appends some of the rows before `lost_until_`, as set_damaged() described them.
  bool put_lost_rows(std::string& out) {
    for (int i = 0; i < 1000 && rows_read_ < lost_until_; ++i, ++rows_read_)
      tfrecord::put_record(out, row_);
    return true;
  }

  const ReadableFile& input_;
  Refuse refuse_;
  std::shared_ptr<ArrowSource> source_;
  FileColumns columns_;
  std::int64_t rows_read_ = 0;
  std::int64_t lost_until_ = 0;  ///< The number of the row after those that cannot be read.
  row::Row row_;
};

}  // namespace shard::parquet
