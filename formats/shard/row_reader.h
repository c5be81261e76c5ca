// RowReader: reads a shard whose rows are not stored as one record each: Parquet, Arrow or LMDB.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/common/bytes.h"

namespace shard {

/// Rows are missing or miscounted, which casts no doubt on the rows that were read.
class IncompleteRows : public FormatError {
 public:
  /// `code` is a finding's code, and must be a literal.
  IncompleteRows(const char* code, const std::string& what) : FormatError(what), code_(code) {}

  [[nodiscard]] const char* code() const { return code_; }

 private:
  const char* code_;
};

/// Use from one thread at a time. Damage is a FormatError. What is unreadable, unsupported or left
/// out is an Error or a row::UnsupportedRow.
class RowReader {
 public:
  virtual ~RowReader() = default;
  /// The names in every ClassLabel column, by its field, such as `cls` or `fine_label.cls`. Those
  /// within a list or a structure are under its field, such as `objects.json`.
  [[nodiscard]] virtual std::map<std::string, std::vector<std::string>> class_lists() const {
    return {};
  }
  /// The zones of timestamps, other than UTC, by column.
  [[nodiscard]] virtual std::map<std::string, std::string> time_zones() const { return {}; }
  /// The number of rows that the file states, or else 0.
  [[nodiscard]] virtual std::uint64_t rows() const = 0;
  /// The memory needed to read large rows or batches, if the file shows that it has any.
  [[nodiscard]] virtual std::uint64_t memory_bytes() const { return 0; }

  /// Appends the next few rows as TFRecords, and returns false at the end. Our own Parquet files
  /// give their fields' bytes, in an encoding that indexes rely on. Other files give cells for
  /// row::decode_types(), and reading continues after damage where it can.
  virtual bool read_records(std::string& out) = 0;
  /// From 0 to 1. It never falls.
  [[nodiscard]] virtual double share_read() const = 0;
};

}  // namespace shard
