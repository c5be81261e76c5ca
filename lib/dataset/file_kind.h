// FileKind: what a file's name says that it is. All tools sort their inputs by this.
#pragma once

#include <cstdint>
#include <string_view>

namespace shard {

enum class FileKind : std::uint8_t {
  loose,              ///< Perhaps part of a sample: an image, a caption, anything unknown.
  shard,              ///< A file in a format that is read. format_by_name() says which.
  unsupported_shard,  ///< Many samples in a format that is not read, such as Lance or Avro.
  table,              ///< Rows of text: JSON Lines, CSV or TSV, compressed or not.
  side,               ///< Documentation, scripts, checksums, and other tools' indexes and counts.
};

/// `name` has no folder. Call is_junk() first: this function does not detect junk files.
FileKind file_kind(std::string_view name);

/// Hugging Face's `map` and `filter` leave their results beside the data, as `cache-HASH.arrow`.
bool is_arrow_cache_name(std::string_view name);

/// `ArrayRecord`, `Lance` and so on. Empty unless the kind is `unsupported_shard`.
std::string_view unsupported_format(std::string_view name);

}  // namespace shard
