// MosaicML's MDS: a shard is a table of offsets, a description of its columns, and its samples.
#pragma once

#include "formats/manifest/manifest.h"

namespace shard::mds {

inline constexpr std::string_view index_file_name = "index.json";

inline constexpr std::uint64_t max_config_bytes = 16 << 20;

struct MdsColumn {
  std::string name;
  std::string encoding;
  std::optional<std::uint32_t> size;  ///< If absent, each sample begins with the size.
};

/// The columns that we write for these fields, plus the key, sorted by name.
std::vector<MdsColumn> columns_for(std::span<const row::Column> fields);

bool begins_as_shard(std::string_view start);

std::unique_ptr<RecordEncoder> make_encoder(std::span<const row::Column> fields, Codec codec,
                                            std::uint64_t max_samples);
std::unique_ptr<RecordDecoder> make_decoder();

std::string encode_config(std::span<const MdsColumn> columns, Codec codec);
/// Throws FormatError.
std::vector<MdsColumn> parse_config(std::string_view config);

/// Adds a value in any of MDS's encodings to the row, as one file or, for a list, several. Arrays
/// become .npy files and raw images PNGs; a pickle stays as it is. Throws FormatError.
void add_value(row::Row& row, const MdsColumn& column, std::string_view value);
/// Replaces the row's cells with the sample's, which are views of `sample`. Throws FormatError.
void parse_sample(std::string_view sample, std::span<const MdsColumn> columns, row::Row& row);

/// What index.json says of a shard.
struct ListedShard {
  std::uint64_t samples = 0;
  /// Name and size of the uncompressed file, and of the compressed one if there is one.
  std::vector<std::pair<std::string, std::uint64_t>> files;
  std::map<std::string, std::string> hashes;  ///< Of the uncompressed file, by algorithm, in hex.
};

/// Empty if `text` is not an MDS index. Throws FormatError if it is a damaged one.
std::vector<ListedShard> parse_index(std::string_view text);
std::string encode_index(std::span<const ShardEntry> shards, std::span<const MdsColumn> columns);

}  // namespace shard::mds
