// manifest.json, and the count files that other tools read. docs/format.md specifies them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace shard {

inline constexpr std::uint64_t current_format_version = 1;

struct ShardEntry {
  std::string name;  ///< A plain file name: parse_manifest() refuses anything else.
  std::string split;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;
  std::uint32_t index_crc = 0;
  std::uint32_t dali_crc = 0;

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

  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] std::uint64_t bytes() const;
  bool operator==(const Manifest&) const = default;
};

std::string encode_manifest(const Manifest& manifest);

/// Throws VersionError for a later format, and FormatError for anything else that is wrong.
Manifest parse_manifest(std::string_view text);

/// Whether `text` is sound JSON that some other program wrote under the same file name.
bool is_foreign_manifest(std::string_view text);

/// For open_clip, timm and wids.
inline constexpr std::array<std::string_view, 3> count_file_names{"sizes.json", "_info.json",
                                                                  "shardindex.json"};

/// The content of one of count_file_names.
std::string encode_count_file(std::string_view name, const Manifest& manifest);

/// Whether a count file says what the manifest says, however it is laid out.
bool count_file_agrees(std::string_view name, std::string_view text, const Manifest& manifest);

}  // namespace shard
