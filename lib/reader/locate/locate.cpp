// Expands the inputs, matches them with manifests, and reports shards that are missing.
#include "reader/locate/locate.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/manifest/counts.h"
#include "io/file_range.h"
#include "reader/locate/foreign_shards.h"
#include "reader/locate/patterns.h"

namespace shard {
namespace {

class ShardLocator {
 public:
  ShardLocator(const Job& job, Part part, FindingLog& findings, Path scratch_folder)
      : job_(job), part_(part), findings_(findings), scratch_folder_(std::move(scratch_folder)) {}

  ShardSet locate(const std::vector<std::string>& inputs) {
    std::vector<std::string> paths;
    for (const std::string& input : inputs) expand(input, paths);
    if (paths.size() == 1 && is_dataset(paths[0])) {
      set_.kind = InputKind::dataset;
      set_.folder = paths[0];
      set_.manifest = manifest_of(paths[0]).manifest;
      add_folder(paths[0]);
      return std::move(set_);
    }
    if (std::ranges::all_of(paths, [this](const Path& path) { return is_loose(path); })) {
      return {.kind = InputKind::files, .loose = {paths.begin(), paths.end()}};
    }
    for (const Path path : paths) {
      const std::string name = path.filename();
      if (file_type(path) == FileType::folder) {
        add_folder(path);
      } else if (std::error_code unknown; path == "-" || std::filesystem::is_fifo(path, unknown)) {
        add_pipe(path);
      } else if (paths.size() == 1 ||
                 (name != manifest_name && !is_one_of(name, count_file_names))) {
        add_shard(path);  // a shell expands `ds/*` to the manifest and count files too
      }
    }
    const auto is_missing = [](const Path& path) { return file_type(path) == FileType::missing; };
    if (set_.shards.empty() && std::ranges::all_of(set_.others, is_missing, &ShardFile::path))
      throw_usage_error(inputs.front(), "no such file or folder; check the path");
    for (const auto& [folder, listing] : manifests_) report_unnamed_shards(folder, listing);
    return std::move(set_);
  }

 private:
  struct FolderManifest {
    std::shared_ptr<const Manifest> manifest;
    std::map<std::string, const ShardEntry*> shards;
    bool damaged = false;
  };

  static void expand(const std::string& input, std::vector<std::string>& paths) {
    const bool is_pattern =
        input.find_first_of("{*?[") != std::string::npos || input.find("::") != std::string::npos;
    std::error_code unusable;  // a long pattern is no valid path
    if (!is_pattern || std::filesystem::exists(input, unusable)) {
      paths.push_back(input);
      return;
    }
    for (std::string& name : expand_braces(input)) {
      std::vector<std::string> matches = expand_glob(name);
      if (matches.empty()) paths.push_back(std::move(name));
      std::ranges::move(matches, std::back_inserter(paths));
    }
  }

  const FolderManifest& manifest_of(const Path& folder) {
    const auto [entry, is_new] = manifests_.try_emplace(folder);
    FolderManifest& listing = entry->second;
    if (!is_new) return listing;
    try {
      if (std::optional<Manifest> manifest = load_manifest(folder)) {
        listing.manifest = std::make_shared<const Manifest>(std::move(*manifest));
        for (const ShardEntry& shard : listing.manifest->shards)
          listing.shards[shard.name] = &shard;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::data) throw;
      findings_.add(as_finding(error, "bad_manifest"));
      listing.damaged = true;
    }
    return listing;
  }

  bool is_dataset(const Path& path) {
    if (file_type(path) != FileType::folder) return false;
    const FolderManifest& listing = manifest_of(path);
    return listing.manifest || listing.damaged ||
           file_type(hidden_folder(path)) == FileType::folder;
  }

  bool is_loose(const Path& path) {
    const FileType type = file_type(path);
    if (type == FileType::folder) return !is_dataset(path) && shards_in(path).empty();
    return type == FileType::file && image_format_of(ascii_lower(path.extension().native()));
  }

  void add_folder(const Path& folder) {
    const FolderManifest& listing = manifest_of(folder);
    if (listing.manifest) {
      for (const ShardEntry& shard : listing.manifest->shards)
        add({folder / shard.name, listing.manifest, &shard});
      return;
    }
    if (is_dataset(folder) && !listing.damaged) {
      findings_.add(Severity::error, "unfinished", {.path = folder},
                    "the dataset is unfinished: it has no manifest, so shardpack is still at "
                    "work or was interrupted; wait for it, or run that command again, `pack` and "
                    "`convert` with --resume");
    }
    std::vector<ShardFile> shards = shards_in(folder);
    if (shards.empty() && !is_dataset(folder)) {
      throw_usage_error(folder,
                        "it holds neither a dataset nor shards at its top; name a dataset's "
                        "folder, or shards as in 'folder/*/*.tar'");
    }
    for (ShardFile& shard : shards) add(std::move(shard));
  }

  void add_pipe(const Path& path) {
    const FileRange bytes = FileRange::open(job_, path, scratch_folder_);
    const auto copy = std::make_shared<const File>(dup(bytes.file->descriptor()), bytes.name);
    add({.path = fmt::format("/proc/self/fd/{}", copy->descriptor()), .pipe_copy = copy});
  }

  void add_shard(const Path& path) {
    const FolderManifest& listing = manifest_of(folder_of(path));
    const auto found = listing.shards.find(path.filename());
    add(found == listing.shards.end() ? ShardFile{path}
                                      : ShardFile{path, listing.manifest, found->second});
  }

  /// A glob cannot match a missing shard, so naming all existing shards stands for the dataset.
  void report_unnamed_shards(const Path& folder, const FolderManifest& listing) {
    std::vector<ShardFile> missing;
    std::size_t unnamed = 0;
    for (const auto& [name, entry] : listing.shards) {
      ShardFile shard{folder / name, listing.manifest, entry};
      if (seen_.contains(shard.path.lexically_normal())) continue;
      if (file_type(shard.path) == FileType::missing) missing.push_back(std::move(shard));
      ++unnamed;
    }
    if (unnamed == missing.size() && unnamed < listing.shards.size()) {
      for (ShardFile& shard : missing) add(std::move(shard));
    } else if (unnamed < listing.shards.size()) {
      findings_.add(missing.empty() ? Severity::note : Severity::warning, "partial",
                    {.path = folder},
                    fmt::format("{} of this dataset's {} were not named, and {} of those are "
                                "missing; name the folder to take all",
                                with_commas(unnamed), counted(listing.shards.size(), "shard"),
                                with_commas(missing.size())));
    }
  }

  void add(ShardFile shard) {
    if (!seen_.insert(shard.path.lexically_normal()).second) return;
    set_.identity = hash64(shard.path.filename().native(),
                           set_.identity + (shard.recorded != nullptr ? shard.recorded->crc : 0));
    if (shard.recorded == nullptr) shard.key_stem = new_key_stem(shard.name());
    if (!part_.takes(seen_.size() - 1)) {
      set_.others.push_back(std::move(shard));
      return;
    }
    if (file_type(shard.path) == FileType::missing) {
      const std::uint64_t samples = shard.recorded != nullptr
                                        ? shard.recorded->samples
                                        : shard.external_count.value_or(ExternalCount()).samples;
      set_.missing_samples += samples;
      findings_.add(Severity::error, "missing_shard", shard.at(),
                    fmt::format("the shard is missing{}; restore it from a copy",
                                samples > 0 ? ", with its " + counted(samples, "sample") : ""));
      set_.missing.push_back(std::move(shard));
      return;
    }
    const std::unique_ptr<ReadableFile> file = shard.open();
    shard.bytes = file->size();
    if (shard.recorded == nullptr) examine_foreign(shard, *file);
    set_.bytes += shard.bytes;
    set_.shards.push_back(std::move(shard));
  }

  /// `shard_00003` for `shard.00003.mds`, prefixed with the folder's name if that names a split.
  std::string new_key_stem(const Path& path) {
    std::string stem = path.filename();
    while (format_by_name(stem) && stem.find('.') != std::string::npos)
      stem.resize(stem.rfind('.'));
    const std::string folder = path.parent_path().filename();
    if (is_split_name(folder)) stem = folder + '-' + stem;
    std::ranges::replace_if(stem, [](char c) { return !is_ascii_alnum(c) && c != '-'; }, '_');
    stem = stem.substr(0, 60);
    const std::uint64_t count = ++key_stems_[stem];
    return count == 1 ? stem : fmt::format("{}+{}", stem, count);
  }

  const Job& job_;
  Part part_;
  FindingLog& findings_;
  Path scratch_folder_;
  std::map<std::string, std::uint64_t> key_stems_;
  ShardSet set_;
  std::map<Path, FolderManifest> manifests_;
  std::set<Path> seen_;
};

}  // namespace

std::string ShardFile::split() const {
  return recorded != nullptr && is_valid_split(recorded->split) ? recorded->split
                                                                : split_named_by(name());
}

bool ShardSet::all_recorded() const {
  return manifest || (!shards.empty() && std::ranges::all_of(shards, &ShardFile::recorded));
}

ShardSet locate_shards(const Job& job, const std::vector<std::string>& inputs, Part part,
                       FindingLog& findings, const Path& scratch_folder) {
  require_usage(!inputs.empty(), "name a dataset, or some shards");
  require_usage(part.index < part.count,
                "<part> counts from 0, and must be below the number of parts");
  return ShardLocator(job, part, findings, scratch_folder).locate(inputs);
}

}  // namespace shard
