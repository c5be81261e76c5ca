// Recognises foreign shards by their names, by the index of MDS, or by their first bytes.
#include "reader/locate/foreign_shards.h"

#include <algorithm>

#include "formats/common/text.h"
#include "formats/compress/decompressor.h"
#include "formats/manifest/counts.h"
#include "formats/mds/mds.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

std::string decompressed_start(const ReadableFile& file, Codec codec) {
  constexpr std::size_t step_bytes = 64 << 10;
  constexpr std::size_t max_bytes = 2 << 20;  // bzip2 yields nothing before a whole block
  std::string start(tar::block_bytes, '\0');
  std::span<std::byte> out = std::as_writable_bytes(std::span(start));
  const std::unique_ptr<Decompressor> decompressor = Decompressor::make(codec);
  try {
    for (std::size_t at = 0; at < max_bytes && !out.empty(); at += step_bytes) {
      const std::string stored = file.read_text(at, step_bytes);
      Bytes in = as_bytes(stored);
      decompressor->decompress(in, out);
    }
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): the scan will report the damage
  }
  return start.substr(0, start.size() - out.size());
}

/// The format is empty if the content does not show it.
std::pair<std::optional<Format>, Codec> sniff(const ReadableFile& file) {
  const std::string start = file.read_text(0, tar::block_bytes);
  if (const std::optional<Format> format = sniff_format(start)) return {format, Codec::none};
  const Codec codec = sniff_codec(start);
  if (codec == Codec::none) return {};
  const std::optional<Format> format = sniff_format(decompressed_start(file, codec));
  const bool may_be_text = start[0] == 'x' || start[0] == 'B';
  return {format, format || !may_be_text ? codec : Codec::none};
}

std::vector<mds::ListedShard> read_mds_index(const Path& list) try {
  return mds::parse_index(read_file(list, max_manifest_bytes).value_or(""));
} catch (const FormatError& error) {
  throw Error(
      ErrorKind::data, {.path = list},
      std::string(error.what()) + "; restore it, or move it away to take the shards as found");
}

/// Prefers the uncompressed file, which MosaicML's reader leaves beside a compressed shard.
std::vector<ShardFile> listed_mds_shards(const Path& folder) {
  const Path list = folder / mds::index_file_name;
  if (file_type(list) != FileType::file) return {};
  std::vector<ShardFile> shards;
  for (const mds::ListedShard& shard : read_mds_index(list)) {
    const bool is_unpacked = file_type(folder / shard.files.front().first) == FileType::file;
    const auto& [name, bytes] = is_unpacked ? shard.files.front() : shard.files.back();
    if (Path(name).is_absolute() || std::ranges::count(Path(name), "..") > 0) {
      throw Error(ErrorKind::data, {.path = list}, "it names a shard outside its folder; mend it");
    }
    shards.push_back({.path = folder / name,
                      .external_count = ExternalCount{list.filename(), shard.samples, bytes}});
  }
  return shards;
}

std::vector<std::string> named_as_shards(const std::vector<std::string>& names) {
  // Parquet beside images holds their metadata.
  const bool has_images = std::ranges::any_of(
      names, [](const std::string& name) { return is_media_field(ascii_lower(name)); });
  std::vector formats = all_formats();
  std::ranges::sort(formats, {}, &FormatTraits::priority);
  for (const FormatTraits* traits : formats) {
    std::vector<std::string> found = names;
    std::erase_if(found, [&](const std::string& name) {
      return format_by_name(name) != traits->format ||
             (traits->layout == ShardLayout::parquet && (has_images || name == "metadata.parquet"));
    });
    if (!found.empty()) return found;
  }
  return {};
}

/// Gives up unless one of the first few files is a shard, so as not to open a million loose files.
std::vector<std::string> shards_by_content(const Path& folder, std::vector<std::string> names) {
  constexpr std::size_t few = 8;
  const auto is_shard = [&](const std::string& name) {
    const Path path = folder / name;
    try {
      if (file_type(path) != FileType::file) return false;
      const auto format = sniff(*open_local_file(path)).first;
      return format && !ShardType{*format}.is_parquet();
    } catch (const Error&) {
      return false;  // as a loose file, it will be listed with the cause
    }
  };
  std::erase_if(names, [](const std::string& name) {
    return name.starts_with('.') || is_media_field(ascii_lower(name)) || name.ends_with(".json");
  });
  if (std::ranges::none_of(names | std::views::take(few), is_shard)) return {};
  // A shard whose start is damaged is recognised by a name like the others'.
  const auto pattern = [](std::string name) { return std::erase_if(name, is_ascii_digit), name; };
  const std::string usual = pattern(*std::ranges::find_if(names, is_shard));
  std::erase_if(names,
                [&](const std::string& name) { return pattern(name) != usual && !is_shard(name); });
  return names;
}

std::vector<ShardFile> shards_at_top(const Path& folder, const std::vector<std::string>& names) {
  std::vector<ShardFile> shards = listed_mds_shards(folder);
  if (!shards.empty()) return shards;
  std::vector<std::string> found = named_as_shards(names);
  if (found.empty()) found = shards_by_content(folder, names);
  shards.reserve(found.size());
  for (const std::string& name : found) shards.push_back({folder / name});
  return shards;
}

}  // namespace

std::vector<ShardFile> shards_in(const Path& folder) {
  constexpr std::size_t max_splits = 255;
  const std::vector<std::string> names = list_folder(folder);
  std::vector<ShardFile> shards = shards_at_top(folder, names);
  if (!shards.empty() || names.size() > max_splits) return shards;
  for (const std::string& name : names) {
    const Path subfolder = folder / name;
    if (file_type(subfolder) != FileType::folder) continue;
    std::ranges::move(name == "data" ? shards_at_top(subfolder, list_folder(subfolder))
                                     : listed_mds_shards(subfolder),
                      std::back_inserter(shards));
  }
  return shards;
}

void examine_foreign(ShardFile& shard, const ReadableFile& file) {
  const std::string name = shard.path.filename();
  if (name.ends_with(".br") || name.ends_with(".snappy")) {
    throw Error(ErrorKind::usage, shard.at(),
                "Brotli and Snappy cannot be read; decompress it first");
  }
  const auto [format, codec] = sniff(file);
  shard.type = {format.value_or(format_by_name(name).value_or(Format::webdataset)), codec};
  const Path stats = shard.path.parent_path() / (name.substr(0, name.find('.')) + "_stats.json");
  if (!shard.type.is_tar() || name.size() > 240 || file_type(stats) != FileType::file) return;
  if (const auto count = parse_download_count(read_file(stats, max_manifest_bytes).value_or(""))) {
    shard.external_count = {stats.filename(), *count};
  }
}

}  // namespace shard
