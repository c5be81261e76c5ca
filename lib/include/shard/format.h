// Shard formats, their compression, and the libraries that read them.
#pragma once

#include <cstdint>

namespace shard {

/// `arrow`, `recordio` and `lmdb` are only read. As a target, they cause an Error.
enum class Format : std::uint8_t { webdataset, tfrecord, mds, parquet, arrow, recordio, lmdb };

enum class Compression : std::uint8_t { none, gzip, zstd };

enum class Reader : std::uint8_t { webdataset, hugging_face, dali, wids };

/// What the inputs were taken to be.
enum class InputKind : std::uint8_t { dataset, shards, files };

}  // namespace shard
