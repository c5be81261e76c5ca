// The interface of the Parquet component, a library loaded on demand since it needs Apache Arrow.
#pragma once

#include <filesystem>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"
#include "formats/shard/row_reader.h"
#include "io/readable_file.h"

namespace shard::parquet {

/// Arrow copies a row several times. Up to this size, that is within the memory set aside for it.
inline constexpr std::uint64_t large_row_bytes = 16 << 20;

/// The memory that reading a row takes.
constexpr std::uint64_t reading_bytes(std::uint64_t row_bytes) {
  return row_bytes > large_row_bytes ? 5 * row_bytes : row_bytes;
}

/// A writer's peak memory: one row group, as values and encoded, and the copies of a large row.
constexpr std::uint64_t writing_bytes(std::uint64_t row_bytes) {
  return (96 << 20) + (row_bytes > large_row_bytes ? 4 * row_bytes : 0);
}

/// Parquet files also serve as tables.
class ParquetReader : public RowReader {
 public:
  /// As read_records(), with each row as a line of JSON.
  virtual bool read_lines(std::string& out) = 0;
};

struct Schema {
  std::vector<row::Column> columns;
  std::vector<std::string> classes;
  Codec codec = Codec::none;
  int level = 0;
};

/// Every call may throw FormatError, or what the file's consumer throws.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  /// Copies the row. It has a key, and each cell is the bytes of a column's field, valid for its
  /// kind.
  virtual void add(const row::Row& row) = 0;
  /// Must follow each add(). It is a call of its own so that a large row can be freed first.
  virtual void flush_if_full() = 0;
  virtual void close() = 0;
};

using Refuse = void (*)(const ReadableFile& file, ErrorKind kind, const std::string& why);

class Component {
 public:
  virtual ~Component() = default;
  [[nodiscard]] virtual std::string version() const = 0;
  /// `refuse` throws the Error for problems other than damage. The component cannot construct an
  /// Error itself.
  [[nodiscard]] virtual std::unique_ptr<ParquetReader> open(const ReadableFile& file,
                                                            Refuse refuse) const = 0;
  /// The same for Arrow's own IPC format, as a stream or as a file.
  [[nodiscard]] virtual std::unique_ptr<RowReader> open_ipc(const ReadableFile& file,
                                                            Refuse refuse) const = 0;
  [[nodiscard]] virtual std::unique_ptr<RowWriter> create(
      const Schema& schema, std::function<void(Bytes)> take) const = 0;
};

/// The component's one symbol. See base/component.h.
inline constexpr const char* entry_point_name = "shard_parquet_of_build";

/// Loads the component on first use. If it is missing, throws an Error that names `needed_for`, and
/// tells how to get the component.
const Component& component(const std::filesystem::path& needed_for);

/// The file must outlive the reader. Throws as the reader does.
std::unique_ptr<ParquetReader> open_rows(const ReadableFile& file);
std::unique_ptr<RowReader> open_ipc_rows(const ReadableFile& file);

}  // namespace shard::parquet
