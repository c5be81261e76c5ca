// Recognises foreign shards by their names, by the indexes of MDS and TFDS, or by their first
// bytes.
#include "reader/locate/foreign_shards.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/message.h"
#include "formats/common/text.h"
#include "formats/compress/decompressor.h"
#include "formats/manifest/counts.h"
#include "formats/manifest/saved_dataset.h"
#include "formats/mds/mds.h"
#include "formats/media/kind.h"
#include "formats/recordio/recordio.h"
#include "formats/tar/header.h"
#include "io/store/store.h"
#include "reader/locate/inspection.h"
#include "reader/row_readers.h"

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
  throw Error(ErrorKind::data, {.path = list},
              std::string(error.what()) +
                  ". Restore this index, or move it away to read the shards without an index");
}

ExternalCount count_of(const mds::ListedShard& shard, std::uint64_t bytes) {
  return {std::string(mds::index_file_name), shard.samples, bytes, shard.hashes};
}

std::optional<Format> format_of_content(const Path& path) try {
  if (file_type(path) != FileType::file) return std::nullopt;
  return sniff(*open_file(path)).first;
} catch (const Error& error) {
  if (is_outage(error)) throw;
  return std::nullopt;  // as a loose file, it will be listed with the cause
}

bool begins_as_json(const ReadableFile& file, Codec codec) {
  const std::string start =
      codec == Codec::none ? file.read_text(0, 2) : decompressed_start(file, codec);
  return start.starts_with("{\"");
}

/// `shards` are those that were taken from the folder, by name.
void apply_tfds_split(const TfdsSplit& split, const std::map<std::string, ShardFile*>& shards,
                      std::vector<ShardFile>& missing, FindingLog& findings) {
  const ShardFile& any = *shards.begin()->second;
  std::vector<ShardFile> absent;
  for (std::size_t number = 0; number < split.shard_lengths.size(); ++number) {
    const std::string name = split.shard_name(number);
    const auto found = shards.find(name);
    ShardFile& shard = found != shards.end()
                           ? *found->second
                           : absent.emplace_back(ShardFile{any.path.parent_path() / name});
    shard.external_count = {std::string(tfds_info_name), split.shard_lengths[number]};
    shard.named_split = split.name;
    if (found == shards.end()) shard.input_folder = any.input_folder;
  }
  if (any.input_folder.empty()) return;
  if (absent.size() < split.shard_lengths.size()) {
    std::ranges::move(absent, std::back_inserter(missing));
  } else if (!absent.empty()) {
    findings.add(Severity::warning, "partial", {.path = absent.front().path},
                 fmt::format("{} lists the split {}, but none of its shards exist. Restore them, "
                             "or pass the shards that you have by name",
                             tfds_info_name, split.name));
  }
}

/// The offsets in a `.idx` file are those of the uncompressed shard.
void apply_recordio_index(ShardFile& shard, const ReadableFile& file) {
  const Path path = Path(shard.path).replace_extension(".idx");
  if (!shard.type.is_uncompressed() || shard.pipe_copy || probe_type(path) != FileType::file)
    return;
  const std::unique_ptr<ReadableFile> index = open_file(path);
  try {
    const recordio::IndexSummary summary =
        recordio::summarize_index(bytes_reader(*index), bytes_reader(file));
    shard.record_hints = summary.hints;
    shard.external_count = {
        summary.is_count_from_header ? "its header record" : path.filename().native(),
        summary.samples};
  } catch (const FormatError& error) {
    throw Error(ErrorKind::data, {.path = path},
                std::string(error.what()) +
                    ". Restore this index, or move it away to read the shard without an index");
  }
}

std::string_view versioned_table_in(const Path& folder) {
  const auto has = [&](const char* name) { return probe_type(folder / name) == FileType::folder; };
  if (has("_delta_log")) return "Delta Lake";
  if (has(".hoodie")) return "Hudi";
  if (!has("data")) return {};
  // A third of Iceberg's files here are snapshots. Another such folder may hold millions.
  for (const std::string& name : probe_folder(folder / "metadata", 10'000)) {
    if (name == "version-hint.text" || (name.starts_with("snap-") && name.ends_with(".avro")))
      return "Iceberg";
  }
  return {};
}

}  // namespace

std::vector<Path> folders_above(const Path& shard) {
  constexpr std::size_t max_folders = 8;
  std::vector<Path> folders;
  const std::optional<Url> url = Url::parse(shard);
  const Path top = url ? Url{url->scheme, url->root}.path() : "/";
  for (Path path = full_path(shard);
       path != top && path.has_filename() && folders.size() < max_folders;) {
    path = path.parent_path();
    folders.push_back(path);
  }
  return folders;
}

void refuse_versioned_tables(std::span<const ShardFile> shards) {
  std::set<Path> seen;
  for (const ShardFile& shard : shards) {
    if (shard.recorded != nullptr ||
        format_by_name(shard.path.filename().native()) != Format::parquet)
      continue;
    for (const Path& folder : folders_above(shard.path)) {
      const std::string_view table = seen.insert(folder).second ? versioned_table_in(folder) : "";
      if (table.empty()) continue;
      throw_usage_error(folder,
                        fmt::format("{} tables are not supported, because their files also contain "
                                    "rows that were changed or deleted. Read the table with its "
                                    "own library, and write the rows as Parquet to another folder",
                                    table));
    }
  }
}

std::string_view unsupported_format_in(const Path& folder) {
  const Path index = folder / mds::index_file_name;
  if (file_type(index) != FileType::file) return {};
  return unsupported_format_in_index(read_file(index, max_manifest_bytes).value_or(""));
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
      throw Error(ErrorKind::data, {.path = list},
                  "this index lists a shard outside its own folder. Fix the path in the index");
    }
    shards.push_back({.path = folder / name, .external_count = count_of(shard, bytes)});
  }
  return shards;
}

std::optional<ExternalCount> MdsIndexes::entry_for(const Path& shard) {
  if (format_by_name(shard.filename().native()) != Format::mds) return std::nullopt;
  const auto [folder, is_new] = by_folder_.try_emplace(folder_of(shard));
  try {
    const Path list = folder->first / mds::index_file_name;
    for (const auto& listed : is_new ? read_mds_index(list) : std::vector<mds::ListedShard>()) {
      for (const auto& [name, bytes] : listed.files) folder->second[name] = count_of(listed, bytes);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;  // naming the shards gets past a damaged index
  }
  const auto found = folder->second.find(shard.filename());
  return found == folder->second.end() ? std::nullopt : std::optional(found->second);
}

bool begins_as_shard(const Path& path) { return format_of_content(path).has_value(); }

std::pair<Format, std::vector<std::string>> shards_by_content(const Path& folder,
                                                              std::vector<std::string> names) {
  constexpr std::size_t few = 8;
  std::optional<Format> format;
  const auto is_shard = [&](const std::string& name) {
    const std::optional<Format> found = format_of_content(folder / name);
    if (!found || ShardType{*found}.has_row_reader()) return false;
    format = format.value_or(*found);
    return true;
  };
  std::erase_if(names, [](const std::string& name) {
    return is_media_field(ascii_lower(name)) || name.ends_with(".json");
  });
  if (std::ranges::none_of(names | std::views::take(few), is_shard)) return {};
  // A shard whose start is damaged is recognised by a name like the others'.
  const auto pattern = [](std::string name) { return std::erase_if(name, is_ascii_digit), name; };
  const std::string usual = pattern(*std::ranges::find_if(names, is_shard));
  std::erase_if(names,
                [&](const std::string& name) { return pattern(name) != usual && !is_shard(name); });
  return {format.value_or(Format::webdataset), std::move(names)};
}

void apply_tfds_info(std::vector<ShardFile>& shards, FindingLog& findings) {
  std::map<Path, std::map<std::string, ShardFile*>> by_folder;
  for (ShardFile& shard : shards) {
    const std::string name = shard.path.filename();
    if (shard.recorded == nullptr &&
        (name.find(".tfrecord-") != std::string::npos || name.ends_with(".arrow")))
      by_folder[folder_of(shard.path)][name] = &shard;
  }
  std::vector<ShardFile> missing;
  for (const auto& [folder, own] : by_folder) {
    const bool is_arrow = own.begin()->first.ends_with(".arrow");
    // save_to_disk keeps the counts of the download, whatever was filtered since.
    if (is_arrow && file_type(folder / saved_state_name) != FileType::missing) continue;
    const std::string info = read_file(folder / tfds_info_name, max_manifest_bytes).value_or("");
    const std::vector<TfdsSplit> splits = is_arrow ? parse_cache_info(info) : parse_tfds_info(info);
    const auto is_present = [&names = own](const TfdsSplit& split) {
      if (!split.is_numbered) return names.contains(split.shard_name(0));
      const auto next = names.lower_bound(split.prefix);
      return next != names.end() && next->first.starts_with(split.prefix) &&
             next->first.find("-of-") != std::string::npos;
    };
    if (std::ranges::none_of(splits, is_present)) continue;  // they are named in another way
    for (const TfdsSplit& split : splits) apply_tfds_split(split, own, missing, findings);
  }
  std::ranges::move(missing, std::back_inserter(shards));
}

bool begins_as_json_lines(const ReadableFile& file) {
  const auto [format, codec] = sniff(file);
  return !format && begins_as_json(file, codec);
}

void examine_foreign(ShardFile& shard, const ReadableFile& file) {
  if (shard.is_table) {
    shard.type = {Format::tfrecord};
    return;
  }
  const std::string name = shard.path.filename();
  if (name.ends_with(".br") || name.ends_with(".snappy")) {
    throw Error(ErrorKind::usage, shard.at(),
                "Brotli and Snappy compression are not supported. Decompress this file first");
  }
  const auto [format, codec] = sniff(file);
  if (!format && !format_by_name(name) &&
      (begins_as_json(file, codec) || !unsupported_format_in(folder_of(shard.path)).empty())) {
    refuse_unsupported(shard.name());
  }
  shard.type = {format.value_or(format_by_name(name).value_or(Format::webdataset)), codec};
  if (shard.type.traits().layout == ShardLayout::rows && codec != Codec::none) {
    throw Error(ErrorKind::usage, shard.at(),
                fmt::format("{} cannot be read from a compressed file. Decompress this file first",
                            shard.type.traits().title));
  }
  if (shard.type.format == Format::recordio) apply_recordio_index(shard, file);
  const Path stats = shard.path.parent_path() / (name.substr(0, name.find('.')) + "_stats.json");
  if (!shard.type.is_tar() || name.size() > 240 || file_type(stats) != FileType::file) return;
  if (const auto count = parse_download_count(read_file(stats, max_manifest_bytes).value_or(""))) {
    shard.external_count = {stats.filename(), *count};
  }
}

}  // namespace shard
