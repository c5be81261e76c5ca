// WebDataset member names: splits KEY.FIELD as its readers do, and makes keys that are safe.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard::wds {

/// A key, a dot and a field fill ustar's 100-byte name, which is all that wids reads.
inline constexpr std::size_t max_key_bytes = 79;
inline constexpr std::size_t max_field_bytes = 20;

struct MemberName {
  std::string_view key;
  std::string field;  ///< Lower case.
};

/// Splits a path as the webdataset package does. Nothing for a member that the package ignores.
std::optional<MemberName> split_member_name(std::string_view path);

/// Whether webdataset, Hugging Face, DALI and wids all return `key` as it is.
bool is_safe_key(std::string_view key);

/// `stem` itself if it is a safe key. Otherwise unsafe characters become `_`, and a 64-bit hash is
/// appended: `photo.v2` becomes `photo_v2-3fa1...`.
std::string make_key(std::string_view stem);

}  // namespace shard::wds
