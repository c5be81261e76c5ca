// Member names as WebDataset readers understand them: KEY.FIELD.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard::wds {

/// With the dot between them, these fill ustar's 100-byte name, which is all that wids reads.
inline constexpr std::size_t max_key_bytes = 79;
inline constexpr std::size_t max_field_bytes = 20;

struct MemberName {
  std::string_view key;
  std::string field;  ///< Lower case.
};

/// Splits a path as the webdataset package does. Gives nothing for a member that it passes over.
std::optional<MemberName> split_member_name(std::string_view path);

/// Whether webdataset, Hugging Face, DALI and wids all return `key` as it is.
bool is_safe_key(std::string_view key);

/// `stem` itself if that is safe; otherwise a safe likeness of it, with its 64-bit hash.
std::string make_key(std::string_view stem);

}  // namespace shard::wds
