// Compares count files, indexes and the sizes of shards with the manifest.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "formats/manifest/counts.h"
#include "formats/tar/header.h"
#include "io/store/remote_file.h"
#include "io/store/status_cache.h"
#include "jobs/check/steps.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

void check_strays(const ShardSet& set, FindingLog& findings) {
  std::set<std::string_view> listed;
  for (const ShardEntry& shard : set.manifest->shards) listed.insert(shard.name);
  for (const std::string& name : list_folder(set.folder)) {
    // MosaicML's reader follows its own list, and decompresses shards into the same folder.
    const Format format = set.manifest->type().format;
    if (traits_of(format).count_files == CountFiles::shard_list || format_by_name(name) != format ||
        listed.contains(name))
      continue;
    findings.add(
        Severity::error, "stray_shard", {.path = set.folder / name, .shard = name},
        fmt::format(
            "this shard is not in the manifest, but a program that reads *{} would load it. {}",
            suffix_of({format}),
            set.manifest->is_adopted
                ? "Add the shard with `shardpack index`, or move it out of the folder"
                : "Move the shard out of the folder"));
  }
}

/// An index in another folder may have been made for only some of the tars, on purpose.
void check_unindexed_shards(const Manifest& manifest, FindingLog& findings) {
  const Path folder = manifest.shard_folder;
  if (folder.empty() || !can_list(folder)) return;
  std::set<std::string_view> indexed;
  for (const ShardEntry& shard : manifest.shards) indexed.insert(shard.name);
  for (const std::string& name : probe_folder(folder)) {
    if (!is_tar_name(name) || indexed.contains(name)) continue;
    findings.add(Severity::warning, "unindexed_shard", {.path = folder / name},
                 "this tar is next to the indexed ones, but is not in the index. If it belongs to "
                 "the dataset, run `shardpack index` with -o again");
  }
}

void check_count_file(const Path& path, const std::string& expected, FindingLog& findings) {
  const std::optional<std::string> text = read_file(path, max_manifest_bytes);
  if (!text) {
    findings.add(
        Severity::warning, "missing_counts", {.path = path},
        "this file of sample counts is missing, and some loaders need it. Restore the file "
        "from a copy");
  } else if (!is_same_json(*text, expected)) {
    findings.add(Severity::error, "count_mismatch", {.path = path},
                 "this file does not match the manifest, so loaders would get wrong sample counts. "
                 "Restore the file from a copy");
  }
}

void check_count_files(const Path& folder, const Manifest& manifest, FindingLog& findings) {
  const std::map<std::string, std::string> files = encode_count_files(manifest);
  const auto check = [&](std::size_t number) {
    const auto& [name, expected] = *std::next(files.begin(), static_cast<std::ptrdiff_t>(number));
    check_count_file(folder / name, expected, findings);
  };
  if (is_url(folder)) return for_each_remote(files.size(), check);
  for (std::size_t number = 0; number < files.size(); ++number) check(number);
}

/// Reports a missing index file, unless the whole hidden folder is missing.
bool check_index_exists(const ShardFile& shard, const Path& path, FindingLog& findings) {
  if (file_type(path) != FileType::missing) return true;
  if (file_type(shard.index_folder()) == FileType::folder) {
    findings.add(Severity::warning, "missing_index", {.path = path, .shard = shard.recorded->name},
                 "this index file is missing. The shard can still be read, but more slowly");
  }
  return false;
}

void check_index_head(const ShardFile& shard, FindingLog& findings) {
  if (!check_index_exists(shard, shard.index_path(), findings)) return;
  try {
    require_index_head(shard.index_folder(), *shard.recorded);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    findings.add(as_finding(error, "stale_index"));
  }
}

void check_ends(const ShardFile& shard, const ReadableFile& file, FindingLog& findings) {
  const std::string first = file.read_text(0, tar::block_bytes);
  if (!shard.type.is_uncompressed_tar()) {
    throw make_error(ErrorKind::usage, shard.at(),
                     message("without a manifest, <quick> only works on uncompressed tar files, "
                             "and this shard is not one. Run a full check instead"));
  }
  const std::uint64_t size = file.size();
  if (size % tar::block_bytes != 0 || size < tar::trailer_bytes ||
      !all_zero(as_bytes(file.read_text(size - tar::trailer_bytes, tar::trailer_bytes)))) {
    findings.add(Severity::error, "truncated", shard.at(size),
                 "this file has no tar end marker, so it is truncated or is not a tar file. "
                 "Restore the shard from a copy");
  } else if (!tar::parse_header(as_bytes(first))) {
    findings.add(Severity::error, "bad_header", shard.at(0),
                 "this file does not start with a tar header. Restore the shard from a copy");
  }
}

ServerChecksum compare_server_checksum(const ShardFile& shard, FindingLog& findings) {
  const std::optional<Url> url = Url::parse(shard.path);
  if (!url || url->scheme != UrlScheme::s3) return ServerChecksum::not_asked;
  const std::optional<std::uint32_t> crc = store_of(*url).status(url->key).crc;
  if (crc && *crc != shard.recorded->crc) {
    findings.add(Severity::error, "checksum_mismatch", shard.at(),
                 "the store's checksum of this shard differs from the manifest's. Restore the "
                 "shard from a copy");
  }
  return crc ? ServerChecksum::compared : ServerChecksum::missing;
}

void check_staging(const Path& folder, FindingLog& findings) {
  const StagingDir staging(folder);
  if (file_type(staging.path()) != FileType::folder) return;
  // The manifest is the last file to leave the staging directory.
  if (is_committed(staging) &&
      (is_url(folder) || file_type(staging.path() / manifest_name) != FileType::missing)) {
    findings.add(
        Severity::warning, "pending_overwrite", {.path = folder},
        "the data that was checked is about to be replaced. An overwrite or edit of this dataset "
        "was interrupted in its last step, or is finishing right now. To complete it, run the same "
        "command again, or run `shardpack finish` on this folder. To keep the current samples, "
        "first copy them to another folder with `shardpack convert`");
  } else {
    findings.add(Severity::note, "leftover_work", {.path = staging.path()},
                 "a new version of this dataset is being written, or the command that was writing "
                 "it was interrupted");
  }
}

struct DatasetInSet {
  const Manifest* manifest = nullptr;
  bool is_whole = false;  ///< The input is the dataset's folder or a parent, not single shards.
};

std::map<Path, DatasetInSet> datasets_in(const ShardSet& set) {
  if (set.manifest) return {{set.folder, {set.manifest.get(), true}}};
  std::map<Path, DatasetInSet> datasets;
  for (const ShardFile& shard : set.shards) {
    if (shard.recorded == nullptr) continue;
    DatasetInSet& dataset = datasets[folder_of(shard.index_folder())];
    dataset = {shard.manifest.get(), dataset.is_whole || !shard.input_folder.empty()};
  }
  return datasets;
}

}  // namespace

void check_folders(const Job& job, const ShardSet& set, bool is_quick, FindingLog& findings) {
  if (set.manifest && can_list(set.folder)) check_strays(set, findings);
  for (const auto& [folder, dataset] : datasets_in(set)) {
    check_staging(folder, findings);
    if (!dataset.is_whole) continue;
    check_count_files(folder, *dataset.manifest, findings);
    check_unindexed_shards(*dataset.manifest, findings);
    if (file_type(hidden_folder(folder)) == FileType::folder) {
      check_skipped_list(job, folder, *dataset.manifest, is_quick, findings);
    } else {
      findings.add(Severity::note, "no_index", {.path = hidden_folder(folder)},
                   "this hidden folder of indexes is missing. The check can still find a damaged "
                   "shard, but cannot say which sample is damaged. Copy datasets with `cp -r "
                   "DATASET`, because `cp DATASET/*` skips hidden folders");
    }
  }
}

void check_index_files(const Job& job, const ShardFile& shard, FindingLog& findings) {
  if (shard.recorded == nullptr) return;
  const std::string& name = shard.recorded->name;
  check_index_exists(shard, shard.index_path(), findings);
  if (!shard.recorded->has_dali_index()) return;
  const Path dali = shard.index_folder() / dali_name(name);
  if (check_index_exists(shard, dali, findings) &&
      crc_of_file(dali, &job) != shard.recorded->dali_crc) {
    findings.add(Severity::error, "stale_index", {.path = dali, .shard = name},
                 "this DALI index does not match the manifest, so DALI would return wrong bytes. "
                 "Restore the index from a copy, or delete it");
  }
}

ServerChecksum check_quickly(const ShardFile& shard, FindingLog& findings) {
  const std::unique_ptr<ReadableFile> file = shard.open();
  const ExternalCount stated =
      shard.recorded != nullptr
          ? ExternalCount{.file = "the manifest", .bytes = shard.recorded->bytes}
          : shard.external_count.value_or(ExternalCount());
  if (!stated.bytes) {
    check_ends(shard, *file, findings);
    return ServerChecksum::not_asked;
  }
  const std::uint64_t size = file->size();
  const std::uint64_t recorded = *stated.bytes;
  if (size != recorded) {
    findings.add(
        Severity::error, size < recorded ? "truncated" : "trailing_data",
        shard.at(std::min(size, recorded)),
        fmt::format("the shard has {} bytes, but {} records {}. Restore the shard from a copy",
                    with_commas(size), stated.file, with_commas(recorded)));
  }
  if (shard.recorded == nullptr) return ServerChecksum::not_asked;
  check_index_head(shard, findings);
  return size == recorded ? compare_server_checksum(shard, findings) : ServerChecksum::not_asked;
}

}  // namespace shard
