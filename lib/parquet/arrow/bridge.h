// Declarations shared by the Parquet component's sources, and Arrow's errors as exceptions.
#pragma once

#include <arrow/array.h>
#include <arrow/result.h>

#include "parquet/component.h"

namespace shard::parquet {

/// Keys of a file's metadata. Ours maps the columns that we renamed to their fields.
inline constexpr const char* hugging_face_key = "huggingface";
inline constexpr const char* own_key = "shardpack";

inline void require(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw FormatError(status.message().substr(0, status.message().find('\n')));
}

template <class T>
T take(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

std::unique_ptr<RowReader> open_reader(int descriptor);
std::unique_ptr<RowWriter> create_writer(const Schema& schema, std::function<void(Bytes)> consume);

/// Adds one value to a row: as no cell if it is null, and as several if it is a list of files.
/// With `names_files`, a file's name gets the extension of its content. Throws FormatError.
void add_cells(row::Row& row, const std::string& name, const arrow::Array& array, std::int64_t at,
               bool names_files);

/// Throws FormatError for binary data.
void put_json(std::string& out, const arrow::Array& array, std::int64_t at);

}  // namespace shard::parquet
