// Chooses the RowReader of a format.
#include "reader/row_readers.h"

#include "formats/lmdb/schemes.h"
#include "parquet/component.h"

namespace shard {

std::unique_ptr<RowReader> open_row_reader(Format format, const ReadableFile& file,
                                           const std::string& key_stem) try {
  if (format == Format::lmdb) return lmdb::open_database(bytes_reader(file), file.size(), key_stem);
  if (format == Format::arrow) return parquet::open_ipc_rows(file);
  return parquet::open_rows(file);
} catch (const row::UnsupportedRow& error) {
  throw unsupported_rows_error(file, error);
}

Error unsupported_rows_error(const ReadableFile& file, const row::UnsupportedRow& cause) {
  return {ErrorKind::usage, {file.name(), file.name().filename()}, cause.what()};
}

ReadAt bytes_reader(const ReadableFile& file) {
  return [&file, size = file.size()](std::uint64_t offset, std::size_t bytes) {
    if (offset >= size) return std::string();
    return file.read_text(offset, std::min<std::uint64_t>(bytes, size - offset));
  };
}

}  // namespace shard
