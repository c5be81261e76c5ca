// The tags and offsets of the index file, shared by Index and IndexBuilder.
#pragma once

#include <cstdint>
#include <string_view>

namespace shard::index_encoding {

inline constexpr std::string_view magic = "SHARDIDX";
inline constexpr std::uint32_t version = 1;
inline constexpr std::size_t section_entry_bytes = 20;

inline constexpr std::string_view samples_tag = "SAMP";
inline constexpr std::string_view members_tag = "MEMB";
inline constexpr std::string_view string_ends_tag = "ENDS";
inline constexpr std::string_view text_tag = "TEXT";
inline constexpr std::string_view image_sizes_tag = "PICS";
inline constexpr std::string_view media_tag = "CLIP";
inline constexpr std::string_view decoded_tag = "MADE";
inline constexpr std::string_view seek_points_tag = "SEEK";
inline constexpr std::string_view unpadded_tag = "FLAT";

inline constexpr std::size_t image_sizes_bytes = 20;
inline constexpr std::size_t media_bytes = 44;
/// A member's number and a string's, for decoded values and for seek points.
inline constexpr std::size_t member_string_bytes = 8;

inline constexpr std::size_t sample_key = 0;
inline constexpr std::size_t sample_first_member = 4;
inline constexpr std::size_t sample_bytes = 8;

inline constexpr std::size_t member_offset = 0;
inline constexpr std::size_t member_size = 8;
inline constexpr std::size_t member_crc = 16;
inline constexpr std::size_t member_header_crc = 20;
inline constexpr std::size_t member_field = 24;
inline constexpr std::size_t member_source_shared = 28;
inline constexpr std::size_t member_source_rest = 32;
inline constexpr std::size_t member_bytes = 36;

}  // namespace shard::index_encoding
