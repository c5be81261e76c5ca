// The kinds of shard files, and how to tell them apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shard {

enum class Layout : std::uint8_t { tar, tfrecord, mds, parquet };
enum class Codec : std::uint8_t { none, gzip, zstd, xz, bzip2 };

/// Samples lie in a shard's *plain* bytes. Those are the file's own, or what it expands to; for
/// Parquet, its rows as TFRecord.
struct Form {
  Layout layout = Layout::tar;
  Codec codec = Codec::none;

  [[nodiscard]] bool is_plain() const { return codec == Codec::none && layout != Layout::parquet; }
  [[nodiscard]] bool is_plain_tar() const { return *this == Form(); }
  bool operator==(const Form&) const = default;
};

/// As the manifest and the options spell them.
std::string_view name_of(Layout layout);
std::string_view name_of(Codec codec);
std::optional<Layout> layout_named(std::string_view name);
std::optional<Codec> codec_named(std::string_view name);

/// Such as `.tar.zst`: what that format's own readers expect.
std::string suffix_of(Form form);

/// What a file's name claims, whatever its compression.
std::optional<Layout> layout_by_name(std::string_view name);

/// Both go by the first 512 bytes. A layout's signs are surer, so ask for it first.
std::optional<Layout> sniff_layout(std::string_view start);
Codec sniff_codec(std::string_view start);

}  // namespace shard
