// TFRecord: each record is a header with the length, a tf.train.Example, and a checksum.
#pragma once

#include "formats/shard/format_traits.h"

namespace shard::tfrecord {

inline constexpr std::size_t header_bytes = 12;
inline constexpr std::size_t footer_bytes = 4;

/// The payload's length, if `bytes` begin with a valid header.
std::optional<std::uint64_t> parse_header(std::string_view bytes);

/// Replaces the row's cells with the features, which are views of `payload`. Throws
/// UnsupportedRow.
void parse_example(std::string_view payload, row::Row& row);

/// Appends a whole record, with every cell's content as bytes under its name.
void put_record(std::string& out, const row::Row& row);

std::unique_ptr<RecordEncoder> make_encoder(std::span<const row::Column>, Codec, std::uint64_t);
std::unique_ptr<RecordDecoder> make_decoder();

}  // namespace shard::tfrecord
