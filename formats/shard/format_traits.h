// FormatTraits: everything that differs between shard formats, in one row for each format.
#pragma once

#include <shard/format.h>

#include <memory>

#include "formats/shard/record_codec.h"

namespace shard {

/// The compression of a whole file. xz and bzip2 are only read.
enum class Codec : std::uint8_t { none, gzip, zstd, xz, bzip2 };

/// How a file holds its *uncompressed bytes*, in which the index locates every member.
enum class ShardLayout : std::uint8_t {
  tar,
  records,  ///< One record for each sample, through the format's encoder and decoder.
  parquet,  ///< Through Apache Arrow. The uncompressed bytes are the rows, as TFRecords.
  rows,     ///< Only read, through a RowReader. The uncompressed bytes are as for Parquet.
};

enum class KeyRule : std::uint8_t { member_name, any_bytes, utf8 };

enum class ColumnRule : std::uint8_t {
  none,        ///< Members are files, without types.
  per_sample,  ///< Each sample names its own. Only integers have a type.
  nullable,    ///< The dataset has fixed, typed columns.
  required,    ///< The same, and every sample must have them all.
};

/// The files beside the shards from which the format's own readers learn the sample counts.
enum class CountFiles : std::uint8_t {
  none,
  webdataset,  ///< For open_clip, timm and wids.
  shard_list,  ///< One for each folder. Readers ignore other shards, and a split needs a folder.
};

struct CodecSupport {
  const char* suffix = nullptr;
  const char* refusal = nullptr;        ///< Why such shards are not written, if they are not.
  const char* reader_limits = nullptr;  ///< Which readers cannot take them, if any.
};

/// No member has a default, so that a row which omits one does not compile.
struct FormatTraits {
  Format format;
  std::string_view name;   ///< As the manifest and --to spell it.
  std::string_view title;  ///< As messages spell it.
  std::string_view suffix;
  /// `name` is in lower case, without the suffix of a compression. `start` is 512 bytes.
  bool (&matches_name)(std::string_view name);
  bool (&matches_content)(std::string_view start);
  unsigned priority;  ///< In a folder with several formats, the lowest number is taken.

  bool is_writable;  ///< If not, neither --to nor a manifest can name the format.
  ShardLayout layout;
  /// Both are null for a tar, and the first for a format that is only read. `codec` is the file's,
  /// and `max_samples` may be written.
  std::unique_ptr<RecordEncoder> (*make_encoder)(std::span<const row::Column> columns, Codec codec,
                                                 std::uint64_t max_samples);
  std::unique_ptr<RecordDecoder> (*make_decoder)();
  CodecSupport gzip;
  CodecSupport zstd;

  KeyRule keys;
  ColumnRule columns;
  bool has_json_type;  ///< Its readers parse a `json` column, so each value must be valid JSON.
  std::uint64_t max_shard_bytes;
  bool has_record_checksums;
  bool has_dali_index;
  CountFiles count_files;
};

const FormatTraits& traits_of(Format format);
/// In the order of the enumeration.
const std::vector<const FormatTraits*>& all_formats();

/// A shard file's format and compression. Parquet compresses its pages itself, so it has no codec.
struct ShardType {
  Format format = Format::webdataset;
  Codec codec = Codec::none;

  [[nodiscard]] const FormatTraits& traits() const { return traits_of(format); }
  [[nodiscard]] bool is_tar() const { return traits().layout == ShardLayout::tar; }
  [[nodiscard]] bool is_parquet() const { return traits().layout == ShardLayout::parquet; }
  [[nodiscard]] bool has_row_reader() const { return traits().layout >= ShardLayout::parquet; }
  /// Whether the file's own bytes are the uncompressed bytes.
  [[nodiscard]] bool is_uncompressed() const { return codec == Codec::none && !has_row_reader(); }
  [[nodiscard]] bool is_uncompressed_tar() const { return codec == Codec::none && is_tar(); }
  [[nodiscard]] CodecSupport codec_support() const;
  bool operator==(const ShardType&) const = default;
};

// Names as the manifest and the options spell them.
inline std::string_view name_of(Format format) { return traits_of(format).name; }
std::string_view name_of(Codec codec);
/// Finds only the formats that are written.
std::optional<Format> format_named(std::string_view name);
std::optional<Codec> codec_named(std::string_view name);

/// Such as `.tar.zst`: the suffix that the format's own readers expect.
std::string suffix_of(ShardType type);

/// The format that a file's name claims, whatever its compression.
std::optional<Format> format_by_name(std::string_view name);

inline bool is_tar_name(std::string_view name) {
  return format_by_name(name) == Format::webdataset;
}

/// Both look at a file's first 512 bytes. Formats have the surer signatures, so ask for one first.
std::optional<Format> sniff_format(std::string_view start);
Codec sniff_codec(std::string_view start);

}  // namespace shard
