// manifest.json. docs/format.md specifies it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/shard/format_traits.h"

namespace shard {

inline constexpr std::uint64_t current_format_version = 1;

struct ShardEntry {
  std::string name;  ///< parse_manifest() refuses one that could lead elsewhere.
  std::string split;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;
  std::uint32_t index_crc = 0;
  std::uint32_t dali_crc = 0;
  ShardType type;
  /// Of the plain bytes, which the index describes.
  std::uint64_t uncompressed_bytes = 0;
  std::uint32_t uncompressed_crc = 0;

  [[nodiscard]] bool has_dali_index() const {
    return type.is_uncompressed() && type.format != Format::mds;
  }
  bool operator==(const ShardEntry&) const = default;
};

using OptionValue = std::variant<bool, std::uint64_t, std::string>;

struct Manifest {
  std::vector<std::string> fields;
  std::vector<std::string> classes;
  std::map<std::string, OptionValue> options;  ///< Those that decided the content.
  std::vector<ShardEntry> shards;
  std::map<std::string, std::uint64_t> skipped_by_reason;
  std::string plan_digest;  ///< Of the names and sizes that were packed. May be empty.
  bool is_adopted = false;  ///< Others made the shards, so the manifest lies in the hidden folder.
  bool has_later_keys = false;  ///< Which encode_manifest() would lose.

  /// That of the first shard. Only adopted ones may differ.
  [[nodiscard]] ShardType type() const { return shards.front().type; }
  /// The lines of an option that is text.
  [[nodiscard]] std::vector<std::string> texts(const std::string& option) const;
  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] std::uint64_t bytes() const;
  bool operator==(const Manifest&) const = default;
};

std::string encode_manifest(const Manifest& manifest);

/// Throws VersionError for a later format, and FormatError for anything else that is wrong.
Manifest parse_manifest(std::string_view text);

/// Whether `text` is sound JSON that some other program wrote under the same file name.
bool is_foreign_manifest(std::string_view text);

}  // namespace shard
