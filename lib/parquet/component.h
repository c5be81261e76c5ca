// The interface of the Parquet component, a library loaded on demand since it needs Apache Arrow.
#pragma once

#include <filesystem>
#include <map>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"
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

/// Damage is a FormatError, and what is unreadable, unsupported or left out is an Error.
class RowReader {
 public:
  virtual ~RowReader() = default;
  /// The names in every ClassLabel column, by its field, such as `cls` or `fine_label.cls`. Those
  /// within a list or a structure are under its field, such as `objects.json`.
  [[nodiscard]] virtual std::map<std::string, std::vector<std::string>> class_lists() const = 0;
  /// The zones of timestamps, other than UTC, by column.
  [[nodiscard]] virtual std::map<std::string, std::string> time_zones() const = 0;
  /// From the footer: the number of rows, and the memory needed to read large rows, if any.
  [[nodiscard]] virtual std::uint64_t rows() const = 0;
  [[nodiscard]] virtual std::uint64_t memory_bytes() const = 0;

  /// Appends the next few rows as TFRecords, and returns false at the end. Our own files give their
  /// fields' bytes, in an encoding that indexes rely on. Other files give cells for
  /// row::decode_types(), and reading continues after damage.
  virtual bool read_records(std::string& out) = 0;
  /// The same, with each row as a line of JSON.
  virtual bool read_lines(std::string& out) = 0;
  /// From 0 to 1.
  [[nodiscard]] virtual double share_read() const = 0;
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
  [[nodiscard]] virtual std::unique_ptr<RowReader> open(const ReadableFile& file,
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
std::unique_ptr<RowReader> open_rows(const ReadableFile& file);

}  // namespace shard::parquet
