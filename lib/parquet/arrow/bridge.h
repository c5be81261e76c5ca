// Declarations shared by the Parquet component's sources, and Arrow's errors as exceptions.
#pragma once

#include <arrow/array.h>
#include <arrow/result.h>

#include "parquet/component.h"

namespace shard::parquet {

/// Keys of a file's metadata. Ours maps the columns that we renamed to their fields: a
/// name, or for a shared column, a list of names.
inline constexpr const char* hugging_face_key = "huggingface";
inline constexpr const char* own_key = "shardpack";

/// A row has the path of a file but not its bytes. The data is wrong, but repair cannot help.
class MissingFile : public row::UnsupportedRow {
 public:
  using UnsupportedRow::UnsupportedRow;
};

inline void require(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (status.ok()) return;
  const std::string why = status.message().substr(0, status.message().find('\n'));
  if (status.IsNotImplemented() || status.IsCapacityError())
    throw row::UnsupportedRow("Arrow does not support this data: " + why +
                              ". Write the file in another way");
  throw FormatError(why);
}

template <class T>
T take(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

std::unique_ptr<ParquetReader> open_reader(const ReadableFile& file, Refuse refuse);
std::unique_ptr<RowReader> open_ipc_reader(const ReadableFile& file, Refuse refuse);
std::unique_ptr<RowWriter> create_writer(const Schema& schema, std::function<void(Bytes)> consume);

/// The bytes of a string or binary value, in any of Arrow's layouts.
std::optional<std::string_view> bytes_of(const arrow::Array& array, std::int64_t at);

/// Adds one value to a row: as several cells if it has files within it, and otherwise as one.
/// Throws FormatError or UnsupportedRow.
void add_cells(row::Row& row, const std::string& column, const arrow::Array& array,
               std::int64_t at);

/// Throws FormatError for binary data.
void put_json(std::string& out, const arrow::Array& array, std::int64_t at);

}  // namespace shard::parquet
