// The schemes of keys and values in which image datasets use LMDB, read as rows.
#pragma once

#include <memory>

#include "formats/shard/row_reader.h"

namespace shard::lmdb {

/// Reads the OCR scheme (`num-samples`, `image-000000001`, `label-000000001`) or LSUN's (every
/// value is an image file). Each row's key begins with `key_stem`. Memory does not grow with the
/// database. This call and the reader throw FormatError, and row::UnsupportedRow for any other
/// scheme.
std::unique_ptr<RowReader> open_database(ReadAt read, std::uint64_t file_bytes,
                                         std::string key_stem);

}  // namespace shard::lmdb
