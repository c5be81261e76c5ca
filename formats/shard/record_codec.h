// RecordEncoder and RecordDecoder: the codec of a shard format with one record for each sample.
#pragma once

#include <shard/finding.h>

#include <functional>
#include <memory>

#include "formats/row/row.h"

namespace shard {

/// One member of the sample being encoded. The shard writer writes `prefix` and then the payload,
/// or for an integer, `encoded_number`.
struct RecordValue {
  std::string_view field;
  std::uint64_t size = 0;
  std::optional<std::int64_t> number;  ///< Set if the value is stored as a binary integer.
  std::string prefix;                  ///< The encoder sets this and `encoded_number`.
  std::string encoded_number;
  std::string_view shared_column;  ///< Set if the field shares its column with others.

  [[nodiscard]] std::string_view column() const {
    return shared_column.empty() ? field : shared_column;
  }
};

/// Produces the bytes around the values of one shard's samples. It never sees a payload.
class RecordEncoder {
 public:
  struct Framing {
    std::string suffix;           ///< Follows the last value.
    std::uint64_t max_bytes = 0;  ///< An upper bound on the record's size.
  };

  virtual ~RecordEncoder() = default;
  /// Where every column is required, `values` has one for each, in the order of their names.
  virtual Framing begin_record(std::string_view key, std::span<RecordValue> values) = 0;
  /// Gets the checksum and the offsets of the record so far, and returns the bytes that end it.
  virtual std::string end_record(std::uint32_t crc, std::uint64_t begin, std::uint64_t end) = 0;
  /// The shard's header. Its size must be known from the start, and its content at the end.
  [[nodiscard]] virtual std::string header() const { return {}; }
};

/// What the index that another tool keeps beside a shard says of its records.
struct RecordHints {
  std::optional<std::uint64_t> records;  ///< Samples and others. Nothing if there is no index.
  bool has_key_ranges = false;           ///< RecordIO with InsightFace's header record.
};

/// The shard that a RecordDecoder reads, and where it reports. `code` is a finding's code.
class RecordStream {
 public:
  virtual ~RecordStream() = default;
  /// The next `size` bytes, or nothing if they have not arrived yet.
  virtual std::optional<std::string_view> peek(std::uint64_t size) = 0;
  /// As peek(), for a size that was read from the shard. An impossible size ends the shard.
  virtual std::optional<std::string_view> peek_claimed(std::uint64_t size) = 0;
  virtual void advance(std::size_t size) = 0;

  /// Delivers the record just peeked at. `parse` fills the row with views of it, or throws
  /// FormatError or UnsupportedRow.
  virtual void deliver(std::string_view record, const std::function<void(row::Row&)>& parse) = 0;
  virtual void report_damaged_record(const char* code, const std::string& what) = 0;
  /// Reports damage after which no further record can be found. Returns false.
  virtual bool abandon(const char* code, const std::string& what) = 0;
  /// Reports a note or a warning about the whole shard.
  virtual void remark(Severity severity, const char* code, const std::string& what) = 0;
  [[nodiscard]] virtual RecordHints hints() const { return {}; }
};

/// Finds the records of one shard that has no index.
class RecordDecoder {
 public:
  virtual ~RecordDecoder() = default;
  /// Consumes a record or a header. Returns false if it needs more bytes.
  virtual bool step(RecordStream& stream) = 0;
  /// Reports a truncated shard. Called at the end of a shard that is not empty.
  virtual void finish(RecordStream& stream) = 0;
};

}  // namespace shard
