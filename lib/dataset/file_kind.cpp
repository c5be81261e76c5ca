// Sorts file names into shards, tables, side files and loose files.
#include "dataset/file_kind.h"

#include <algorithm>
#include <array>
#include <string>

#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "formats/media/kind.h"
#include "formats/shard/format_traits.h"

namespace shard {
namespace {

struct UnsupportedFormat {
  std::string_view extension;
  std::string_view title;
};

constexpr auto unsupported_formats =
    std::to_array<UnsupportedFormat>({{"array_record", "ArrayRecord"},
                                      {"arrayrecord", "ArrayRecord"},
                                      {"riegeli", "Riegeli"},
                                      {"lance", "Lance"},
                                      {"beton", "FFCV"},
                                      {"avro", "Avro"},
                                      {"orc", "ORC"}});

constexpr auto table_extensions =
    std::to_array<std::string_view>({"jsonl", "ndjson", "jsonlines", "csv", "tsv"});
constexpr auto side_extensions = std::to_array<std::string_view>(
    {"md", "rst", "cff", "bib", "py", "sh", "ipynb", "yaml", "yml", "toml", "log", "lock", "idx",
     "index", "crc", "md5", "sha1", "sha256", "sha512"});
/// With no extension, or `.txt`.
constexpr auto side_stems = std::to_array<std::string_view>(
    {"readme", "license", "licence", "copying", "notice", "citation", "changelog", "md5sums",
     "sha1sums", "sha256sums", "checksums", "nshards", "_success", "_metadata",
     "_common_metadata"});
constexpr auto side_names = std::to_array<std::string_view>(
    {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json", "features.json",
     "metadata.json", "manifest.json", "croissant.json", "skipped.jsonl", "lock.mdb"});

/// `jsonl` for `a.jsonl.gz`, and for `a.jsonl-00000-of-00004` as Beam and TFDS write it.
std::string_view content_extension(std::string_view name) {
  constexpr auto codecs = std::to_array<std::string_view>({"gz", "zst", "zstd", "xz", "bz2"});
  if (is_one_of(extension_of(name), codecs)) name = name.substr(0, name.rfind('.'));
  if (name.find('.') == std::string_view::npos) return {};
  return extension_of(name).substr(0, extension_of(name).find('-'));
}

}  // namespace

std::string_view unsupported_format(std::string_view name) {
  const std::string lower = ascii_lower(name);
  const auto found = std::ranges::find(unsupported_formats, content_extension(lower),
                                       &UnsupportedFormat::extension);
  return found == unsupported_formats.end() ? "" : found->title;
}

bool is_arrow_cache_name(std::string_view name) {
  return name.starts_with("cache-") && name.ends_with(".arrow");
}

FileKind file_kind(std::string_view name) {
  const std::string lower = ascii_lower(name);
  const std::string_view extension = content_extension(lower);
  if (is_media_field(extension)) return FileKind::loose;
  const std::string_view stem = std::string_view(lower).substr(0, lower.find('.'));
  if (is_one_of(extension, side_extensions) || is_one_of(lower, side_names) ||
      is_one_of(lower, count_file_names) || lower.ends_with("_stats.json") ||
      lower.ends_with(".labels.txt") || lower.ends_with("mdb-lock") || is_arrow_cache_name(lower) ||
      (is_one_of(stem, side_stems) && (extension.empty() || extension == "txt"))) {
    return FileKind::side;
  }
  if (is_one_of(extension, table_extensions) ||
      (extension == "json" && lower.find("-of-") != std::string::npos)) {
    return FileKind::table;
  }
  if (!unsupported_format(lower).empty()) return FileKind::unsupported_shard;
  return format_by_name(lower) ? FileKind::shard : FileKind::loose;
}

}  // namespace shard
