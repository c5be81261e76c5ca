// Names a dataset's files, loads its manifest and indexes, and describes it as a DatasetInfo.
#include "dataset/dataset_files.h"

#include "base/memory/buffer.h"
#include "base/message.h"
#include "formats/common/crc32c.h"
#include "formats/common/text.h"

namespace shard {
namespace {

std::string with_suffix(std::string_view shard, std::string_view suffix) {
  shard = base_name(shard);
  return std::string(shard.substr(0, shard.rfind('.'))) + std::string(suffix);
}

void require_recorded(const IndexHead& head, const ShardEntry& shard,
                      bool has_recorded_crc = true) {
  if (!has_recorded_crc || head.samples != shard.samples ||
      head.shard_bytes != shard.uncompressed_bytes || head.shard_crc != shard.uncompressed_crc) {
    throw FormatError("the index does not match the manifest");
  }
}

Error stale_index(const Path& path, const ShardEntry& shard, const FormatError& cause) {
  return {ErrorKind::data,
          {.path = path, .shard = shard.name},
          fmt::format(
              "this index is stale or damaged: {}. Restore the file from a backup, or delete it",
              cause.what())};
}

}  // namespace

std::string shard_name(std::string_view split, std::uint64_t number, ShardType type) {
  return fmt::format("{}-{:06}{}", split, number, suffix_of(type));
}

std::string index_name(std::string_view shard) { return with_suffix(shard, ".idx"); }

std::string dali_name(std::string_view shard) { return with_suffix(shard, ".dali"); }

std::string staged_name(std::string_view shard) { return with_suffix(shard, ".staged"); }

Path shard_folder(const Path& dataset, const Manifest& manifest) {
  if (manifest.shard_folder.empty()) return dataset;
  if (is_url(dataset) && !is_url(manifest.shard_folder)) {
    throw_usage_error(dataset,
                      fmt::format("this index is for the local folder {}. Download the index, or "
                                  "run `shardpack index` on the URL of the shards",
                                  manifest.shard_folder));
  }
  return manifest.shard_folder;
}

std::optional<Manifest> load_manifest(const Path& folder) {
  // A manifest of ours at the top rules out the mark, so in a store one request usually suffices.
  if (const auto text = is_url(folder) ? read_file(manifest_path(folder, false), max_manifest_bytes)
                                       : std::nullopt) {
    try {
      return parse_manifest(*text);
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): it is fetched again below
    }
  }
  const Path path = manifest_path(folder, file_type(adoption_mark(folder)) == FileType::file);
  if (file_type(path) != FileType::file) return std::nullopt;
  const std::string text = read_file(path, max_manifest_bytes).value_or("");
  try {
    return parse_manifest(text);
  } catch (const FormatError& error) {
    if (is_foreign_manifest(text)) return std::nullopt;
    const bool later = dynamic_cast<const VersionError*>(&error) != nullptr;
    throw Error(later ? ErrorKind::usage : ErrorKind::data, {.path = path},
                later ? fmt::format("{}. Upgrade shardpack to read this dataset", error.what())
                      : fmt::format("the manifest is damaged: {}. Restore the manifest from a "
                                    "backup, or pack the dataset again",
                                    error.what()));
  }
}

Manifest require_manifest(const Path& folder) {
  if (std::optional<Manifest> manifest = load_manifest(folder)) return std::move(*manifest);
  if (file_type(folder) == FileType::missing)
    throw_usage_error(folder, "no such folder. Check the path");
  if (file_type(hidden_folder(folder)) == FileType::folder) {
    throw make_error(
        ErrorKind::data, {.path = folder},
        message("the dataset is unfinished. If a command is still writing it, wait for that "
                "command to end. Otherwise run that command again with <resume>"));
  }
  throw Error(ErrorKind::usage, {.path = folder},
              fmt::format("this is not a dataset, because it has no shardpack manifest. Pass the "
                          "folder that `shardpack pack` wrote. If the folder contains tars from "
                          "another tool, run `shardpack {}` on it first",
                          is_url(folder) ? "index -o DIR" : "index"));
}

std::optional<Index> load_index(const Path& folder, const ShardEntry& shard) {
  const Path path = folder / index_name(shard.name);
  for (int attempts = is_url(path) ? 2 : 1;;) {
    std::optional<std::string> encoded = read_file(path, max_index_bytes);
    if (!encoded) return std::nullopt;
    try {
      Index index(std::move(*encoded));
      require_recorded(index.head(), shard, index.crc() == shard.index_crc);
      return index;
    } catch (const FormatError& error) {
      if (--attempts == 0) throw stale_index(path, shard, error);
    }
  }
}

std::optional<Index> load_index_if_valid(const Path& folder, const ShardEntry& shard) {
  try {
    return load_index(folder, shard);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    return std::nullopt;
  }
}

void require_index_head(const Path& folder, const ShardEntry& shard) {
  const Path path = folder / index_name(shard.name);
  try {
    require_recorded(IndexHead::parse(File::open(path).read_text(0, IndexHead::bytes)), shard);
  } catch (const FormatError& error) {
    throw stale_index(path, shard, error);
  }
}

void list_dataset(const StatusCache& statuses, const Path& folder, std::size_t max_pages) {
  if (is_url(folder))
    statuses.list({folder, hidden_folder(folder), staging_path(folder)}, max_pages);
}

DatasetInfo describe(const Manifest& manifest) {
  DatasetInfo info{manifest.samples(), manifest.bytes(), manifest.fields, manifest.classes};
  for (const ShardEntry& shard : manifest.shards) {
    info.shards.push_back({shard.name, shard.split, shard.samples, shard.bytes});
  }
  info.skipped_by_reason = manifest.skipped_by_reason;
  info.shard_folder = manifest.shard_folder;
  if (!manifest.shards.empty()) {
    info.format = name_of(manifest.type().format);
    info.compression = name_of(manifest.type().codec);
  }
  for (const auto& [reason, count] : info.skipped_by_reason) info.skipped += count;
  return info;
}

}  // namespace shard
