// open_row_reader(): the RowReader of a Parquet, Arrow or LMDB shard.
#pragma once

#include <shard/format.h>

#include "formats/row/row.h"
#include "formats/shard/row_reader.h"
#include "io/readable_file.h"

namespace shard {

/// The file must outlive the reader. `key_stem` begins the keys of LMDB's rows. Throws FormatError
/// for damage, and Error otherwise.
std::unique_ptr<RowReader> open_row_reader(Format format, const ReadableFile& file,
                                           const std::string& key_stem);

/// The Error for what a reader cannot turn into samples.
Error unsupported_rows_error(const ReadableFile& file, const row::UnsupportedRow& cause);

/// For the parsers in formats/. The file must outlive the result.
ReadAt bytes_reader(const ReadableFile& file);

}  // namespace shard
