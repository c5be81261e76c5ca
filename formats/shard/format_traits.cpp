#include "formats/shard/format_traits.h"

#include <array>

#include "formats/common/text.h"
#include "formats/mds/layout.h"
#include "formats/tar/header.h"
#include "formats/tfrecord/framing.h"

namespace shard {
namespace {

using namespace std::string_view_literals;

constexpr std::array layout_names{"webdataset"sv, "tfrecord"sv, "mds"sv, "parquet"sv};
constexpr std::array layout_suffixes{".tar", ".tfrecord", ".mds", ".parquet"};
constexpr std::array codec_names{"none"sv, "gzip"sv, "zstd"sv, "xz"sv, "bzip2"sv};
constexpr std::array codec_suffixes{"", ".gz", ".zst", ".xz", ".bz2"};

template <class Enum, class Names>
std::optional<Enum> named(std::string_view name, const Names& names) {
  const auto number = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  return number < names.size() ? std::optional(static_cast<Enum>(number)) : std::nullopt;
}

/// TensorFlow's shards have no extension, and end as `train-00000-of-01024` does.
bool ends_in_shard_number(std::string_view name) {
  const std::size_t of = name.rfind("-of-");
  return of != std::string_view::npos && of > 0 && is_ascii_digit(name[of - 1]) &&
         parse_unsigned(name.substr(of + 4));
}

}  // namespace

std::string_view name_of(Format format) {
  return layout_names.at(static_cast<std::size_t>(format));
}

std::string_view name_of(Codec codec) { return codec_names.at(static_cast<std::size_t>(codec)); }

std::optional<Format> format_named(std::string_view name) {
  return named<Format>(name, layout_names);
}

std::optional<Codec> codec_named(std::string_view name) { return named<Codec>(name, codec_names); }

std::string suffix_of(ShardType type) {
  if (type == ShardType{Format::mds, Codec::zstd}) return ".mds.zstd";
  return std::string(layout_suffixes.at(static_cast<std::size_t>(type.format))) +
         codec_suffixes.at(static_cast<std::size_t>(type.codec));
}

std::optional<Format> format_by_name(std::string_view name) {
  if (name.starts_with('.')) return std::nullopt;
  std::string lower = ascii_lower(name);
  if (is_one_of(extension_of(lower),
                std::array{"gz", "zst", "zstd", "xz", "bz2", "br", "snappy"})) {
    lower.resize(std::min(lower.rfind('.'), lower.size()));
  }
  const std::string_view ending = lower.find('.') == std::string::npos ? "" : extension_of(lower);
  if (is_one_of(ending, std::array{"tar", "tgz", "tzst", "txz", "tbz", "tbz2"}))
    return Format::webdataset;
  if (ending == "mds") return Format::mds;
  if (ending == "parquet") return Format::parquet;
  if (is_one_of(ending, std::array{"tfrecord", "tfrecords", "tfrec"}) ||
      ends_in_shard_number(lower))
    return Format::tfrecord;
  return std::nullopt;
}

std::optional<Format> sniff_format(std::string_view start) {
  if (start.size() >= tar::block_bytes &&
      tar::parse_header(as_bytes(start).first(tar::block_bytes)))
    return Format::webdataset;
  if (tfrecord::parse_header(start)) return Format::tfrecord;
  if (start.starts_with("PAR1")) return Format::parquet;
  if (mds::begins_as_shard(start)) return Format::mds;
  return std::nullopt;
}

Codec sniff_codec(std::string_view start) {
  const bool is_zlib =
      start.size() > 2 && start[0] == 0x78 && big_endian(start.substr(0, 2)) % 31 == 0;
  if (start.starts_with("\x1f\x8b") || is_zlib) return Codec::gzip;
  // zstd may begin with a frame to skip, as pzstd's output does.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18"))
    return Codec::zstd;
  if (start.starts_with("\xfd\x37zXZ")) return Codec::xz;
  return start.starts_with("BZh") ? Codec::bzip2 : Codec::none;
}

}  // namespace shard
