// The kinds of shard files, and how to tell them apart.
#pragma once

#include <shard/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shard {

enum class Codec : std::uint8_t { none, gzip, zstd, xz, bzip2 };

/// Samples lie in a shard's *plain* bytes. Those are the file's own, or what it expands to; for
/// Parquet, its rows as TFRecord.
struct ShardType {
  Format format = Format::webdataset;
  Codec codec = Codec::none;

  [[nodiscard]] bool is_uncompressed() const {
    return codec == Codec::none && format != Format::parquet;
  }
  [[nodiscard]] bool is_uncompressed_tar() const { return *this == ShardType(); }
  bool operator==(const ShardType&) const = default;
};

/// As the manifest and the options spell them.
std::string_view name_of(Format format);
std::string_view name_of(Codec codec);
std::optional<Format> format_named(std::string_view name);
std::optional<Codec> codec_named(std::string_view name);

/// Such as `.tar.zst`: what that format's own readers expect.
std::string suffix_of(ShardType type);

/// What a file's name claims, whatever its compression.
std::optional<Format> format_by_name(std::string_view name);

/// Both go by the first 512 bytes. A layout's signs are surer, so ask for it first.
std::optional<Format> sniff_format(std::string_view start);
Codec sniff_codec(std::string_view start);

}  // namespace shard
