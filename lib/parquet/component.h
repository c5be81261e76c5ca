// The interface of the Parquet component, a library loaded on demand since it needs Apache Arrow.
#pragma once

#include <filesystem>
#include <map>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"

namespace shard {
class ReadableFile;
}

namespace shard::parquet {

/// Every call may throw FormatError.
class RowReader {
 public:
  virtual ~RowReader() = default;
  /// The names that Hugging Face's metadata gives to the numbers in the field `cls`.
  [[nodiscard]] virtual std::vector<std::string> classes() const = 0;
  /// The names in every ClassLabel column, by its field, such as `cls` or `fine_label.cls`. Those
  /// within a list or a structure are under its field, such as `objects.json`.
  [[nodiscard]] virtual std::map<std::string, std::vector<std::string>> class_lists() const {
    return {};
  }
  /// As the footer states.
  [[nodiscard]] virtual std::uint64_t rows() const { return 0; }
  /// Both append the next few rows, and return false at the end. The first gives each as a
  /// TFRecord of its fields' bytes, and the second as a line of JSON.
  virtual bool read_records(std::string& out) = 0;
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
  /// A writer's peak memory: one row group, as values and encoded.
  static constexpr std::size_t memory_bytes = 96 << 20;

  virtual ~RowWriter() = default;
  /// The row has a key, and each cell is the bytes of a column, valid for its kind.
  virtual void add(const row::Row& row) = 0;
  virtual void close() = 0;
};

class Component {
 public:
  virtual ~Component() = default;
  [[nodiscard]] virtual std::string version() const = 0;
  /// The descriptor must outlive the reader.
  [[nodiscard]] virtual std::unique_ptr<RowReader> open(int descriptor) const = 0;
  [[nodiscard]] virtual std::unique_ptr<RowWriter> create(
      const Schema& schema, std::function<void(Bytes)> take) const = 0;
};

/// The component's one symbol: a function that returns a `const Component*`. Its number changes
/// with this header.
inline constexpr const char* entry_point_name = "shard_parquet_1";

/// Loads the component on first use. If it is missing, throws an Error that names `needed_for`, and
/// tells how to get the component.
const Component& component(const std::filesystem::path& needed_for);

/// The file must outlive the reader. Here and in the reader's calls, damage is a FormatError, and
/// what is unreadable or unsupported is an Error.
std::unique_ptr<RowReader> open_rows(const ReadableFile& file);

}  // namespace shard::parquet
