// tf.train.Example, the one message of Protocol Buffers that datasets use.
#pragma once

#include "formats/row/row.h"

namespace shard::tfrecord {

/// Replaces the row's cells with the features, which have views of `payload`. Throws FormatError.
void parse_example(std::string_view payload, row::Row& row);

/// A feature of one value, which follows its lead. `value_bytes` are those of a string, or of a
/// number as put_varint() writes it.
struct Feature {
  std::string_view name;
  std::uint64_t value_bytes = 0;
  bool is_integer = false;

  /// Of its lead and its value.
  [[nodiscard]] std::uint64_t bytes() const;
  void put_lead(std::string& out) const;
};

/// What comes before features of that many bytes: the record's header, and the Example's start.
void put_opening(std::string& out, std::uint64_t feature_bytes);

void put_varint(std::string& out, std::uint64_t value);

/// A whole record, with every cell's content as bytes under its name.
void put_record(std::string& out, const row::Row& row);

}  // namespace shard::tfrecord
