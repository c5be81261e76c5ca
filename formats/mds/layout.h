// MosaicML's MDS: a shard is a table of offsets, a description of its columns, and its samples.
#pragma once

#include "formats/manifest/manifest.h"
#include "formats/row/row.h"

namespace shard::mds {

inline constexpr std::string_view index_file_name = "index.json";
/// Offsets have 32 bits.
inline constexpr std::uint64_t max_shard_bytes = UINT32_MAX;
inline constexpr std::uint64_t max_config_bytes = 16 << 20;

struct MdsColumn {
  std::string name;
  std::string encoding;
  std::optional<std::uint32_t> size;  ///< If it has none, each sample begins by stating it.
};

/// Ours, with the key's, in the order of their names.
std::vector<MdsColumn> columns_for(std::span<const row::Column> fields);

bool begins_as_shard(std::string_view start);

/// Of the count and the offsets, after which the description begins.
constexpr std::uint64_t table_bytes(std::uint64_t samples) { return 4 * (samples + 2); }

std::string encode_config(std::span<const MdsColumn> columns, Codec codec);
/// Throws FormatError.
std::vector<MdsColumn> parse_config(std::string_view config);

/// Replaces the row's cells with the sample's, which have views of it. Throws FormatError.
void parse_sample(std::string_view sample, std::span<const MdsColumn> columns, row::Row& row);

/// What index.json says of a shard.
struct ListedShard {
  std::uint64_t samples = 0;
  /// The plain file, and the compressed one if there is any: each with its size.
  std::vector<std::pair<std::string, std::uint64_t>> files;
};

/// Gives nothing if `text` is no index of MDS shards. Throws FormatError if it is a damaged one.
std::vector<ListedShard> parse_index(std::string_view text);
std::string encode_index(std::span<const ShardEntry> shards, std::span<const MdsColumn> columns);

}  // namespace shard::mds
