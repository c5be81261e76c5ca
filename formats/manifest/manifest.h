// Manifest and Skip: the content of manifest.json and skipped.jsonl. See docs/reference/format.md.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/common/text.h"
#include "formats/shard/format_traits.h"

namespace shard {

inline constexpr std::uint64_t current_format_version = 1;

struct ShardEntry {
  std::string name;  ///< parse_manifest() refuses a name outside the dataset.
  std::string split;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;
  std::uint32_t index_crc = 0;
  std::uint32_t dali_crc = 0;
  ShardType type;
  /// The size and checksum of the uncompressed bytes, which the index describes.
  std::uint64_t uncompressed_bytes = 0;
  std::uint32_t uncompressed_crc = 0;

  [[nodiscard]] bool has_dali_index() const {
    return type.is_uncompressed() && type.traits().has_dali_index;
  }
  bool operator==(const ShardEntry&) const = default;
};

struct FileChecksum {
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;

  bool operator==(const FileChecksum&) const = default;
};

using OptionValue = std::variant<bool, std::uint64_t, std::string>;

struct Manifest {
  std::vector<std::string> fields;
  std::vector<std::string> classes;
  std::map<std::string, OptionValue> options;  ///< The options that decided the content.
  std::vector<ShardEntry> shards;
  std::map<std::string, std::uint64_t> skipped_by_reason;
  /// Of skipped.jsonl. Release 0.1.0 wrote neither this, nor `source_digest`, nor a checksum of the
  /// options.
  std::optional<FileChecksum> skipped_list;
  std::string source_digest;    ///< Of the splits and contents that were packed. May be empty.
  std::string plan_digest;      ///< Of the names and sizes that were packed. May be empty.
  bool is_adopted = false;      ///< Another tool wrote the shards. See manifest_path().
  bool has_later_keys = false;  ///< Keys of a later release, which encoding would lose.
  /// The absolute path or the URL of adopted shards that are not in the dataset's folder.
  std::string shard_folder;

  /// The first shard's type. Only adopted shards may differ from it.
  [[nodiscard]] ShardType type() const { return shards.front().type; }
  /// The lines of a text option.
  [[nodiscard]] std::vector<std::string> texts(const std::string& option) const;
  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] std::uint64_t bytes() const;
  bool operator==(const Manifest&) const = default;
};

std::string encode_manifest(const Manifest& manifest);

/// Throws VersionError for a later format, and FormatError for anything else that is wrong.
Manifest parse_manifest(std::string_view text);

/// Whether `text` is valid JSON that some other program wrote under the same file name.
bool is_foreign_manifest(std::string_view text);

/// One line of skipped.jsonl, for a sample or a junk file that was left out.
struct Skip {
  std::string path;  ///< The file that is the cause, relative to its source.
  std::string reason;
  Message message;
  std::string key;                 ///< Empty for a junk file.
  std::vector<std::string> files;  ///< Every file that was left out with it, itself included.
};

/// Returns the line without its newline.
std::string encode_skip(const Skip& skip);
/// Names stay escaped as encode_skip() wrote them. Returns nothing for a malformed line.
std::optional<Skip> parse_skip(std::string_view line);

}  // namespace shard
