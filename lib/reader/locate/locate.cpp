// Expands the inputs, matches them with manifests, and reports shards that are missing.
#include "reader/locate/locate.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/file_kind.h"
#include "dataset/split_names.h"
#include "formats/archive/junk.h"
#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "formats/media/kind.h"
#include "io/file_range.h"
#include "io/store/remote_file.h"
#include "io/store/status_cache.h"
#include "reader/locate/corpus_files.h"
#include "reader/locate/foreign_shards.h"
#include "reader/locate/inspection.h"
#include "reader/locate/numbering.h"
#include "reader/locate/patterns.h"
#include "reader/locate/saved_datasets.h"
#include "reader/locate/shard_names.h"
#include "reader/locate/shard_splits.h"

namespace shard {
namespace {

void keep_split(std::vector<ShardFile>& shards, const std::string& split, const Path& input) {
  std::set<std::string> splits;
  for (const ShardFile& shard : shards) splits.insert(shard.split());
  if (!splits.empty() && !splits.contains(split)) {
    throw_usage_error(input, message("the input has no split '{}'. Pass <split> with one of: {}",
                                     split, listed(std::vector(splits.begin(), splits.end()), 20)));
  }
  std::erase_if(shards, [&](const ShardFile& shard) { return shard.split() != split; });
}

void prefetch_statuses(const StatusCache& statuses, const std::vector<InputPath>& items) {
  std::vector<Path> urls;
  for (const InputPath& item : items) {
    if (is_url(item.path)) urls.push_back(item.path);
  }
  if (urls.size() == 1 && !urls[0].has_extension()) list_dataset(statuses, urls[0]);
  statuses.prefetch(urls);
}

class ShardLocator {
 public:
  ShardLocator(const Job& job, Part part, FindingLog& findings, const LocateOptions& options)
      : job_(job), part_(part), findings_(findings), options_(options) {}

  ShardSet locate(const std::vector<std::string>& inputs) {
    const StatusCache statuses;
    const std::vector<InputPath> paths = expand_inputs(inputs);
    prefetch_statuses(statuses, paths);
    if (is_corpus(paths)) {
      for (const InputPath& input : paths) add_tables(input, paths.size() == 1);
    } else if (std::ranges::all_of(paths, [this](const auto& one) { return is_loose(one.path); })) {
      return as_loose_files(paths);
    } else {
      add_inputs(paths);
    }
    if (set_.kind != InputKind::dataset) require_a_shard(without_secrets(inputs.front()));
    for (const auto& [folder, listing] : manifests_) report_unnamed_shards(folder, listing);
    refuse_versioned_tables(shards_);
    apply_tfds_info(shards_, findings_);
    apply_saved_states(shards_, findings_);
    set_.split_findings = name_splits(shards_);
    check_numbering(shards_, !options_.for_check, findings_);
    unread_.report(seen_, findings_);
    if (options_.split) keep_split(shards_, *options_.split, without_secrets(inputs.front()));
    examine_objects(statuses);
    for (std::size_t number = 0; number < shards_.size(); ++number) examine(number);
    return std::move(set_);
  }

 private:
  struct FolderManifest {
    std::shared_ptr<const Manifest> manifest;
    std::map<std::string, const ShardEntry*> shards;
    bool damaged = false;
  };

  static bool is_pipe(const Path& path) {
    std::error_code unknown;
    return path == "-" || std::filesystem::is_fifo(path, unknown);
  }

  void add_inputs(const std::vector<InputPath>& paths) {
    if (paths.size() == 1 && is_dataset(paths[0].path)) {
      set_.kind = InputKind::dataset;
      set_.folder = paths[0].path;
      set_.manifest = manifest_of(set_.folder).manifest;
    }
    for (const auto& [path, is_named] : paths) {
      if (file_type(path) == FileType::folder) {
        add_folder(path, path);
      } else if (is_pipe(path)) {
        add_pipe(path, paths.size() == 1 && options_.corpus != CorpusInputs::none);
      } else if (!set_aside(path, paths.size() == 1)) {
        add_shard(path, is_named);
      }
    }
  }

  /// A shell expands `folder/*` to the side files too.
  static bool is_side_file(const Path& path) {
    const std::string name = path.filename();
    return (is_junk(name) || file_kind(name) == FileKind::side) &&
           file_type(path) == FileType::file;
  }

  bool holds_tables(const Path& path) {
    if (file_type(path) != FileType::folder) return is_named_table(path);
    return options_.corpus == CorpusInputs::files_and_folders && !is_dataset(path) &&
           is_corpus_folder(contents_of(path));
  }

  bool is_corpus(const std::vector<InputPath>& paths) {
    if (options_.corpus == CorpusInputs::none) return false;
    bool has_tables = false;
    for (const InputPath& input : paths) {
      if (paths.size() > 1 && is_side_file(input.path)) continue;
      if (!holds_tables(input.path)) return false;
      has_tables = true;
    }
    return has_tables;
  }

  void add_tables(const InputPath& input, bool is_alone) {
    const Path& path = input.path;
    if (!is_alone && is_side_file(path)) {
      unread_.side.add(path);
    } else if (is_pipe(path)) {
      add_pipe(path, false);
      shards_.back().is_table = true;
    } else if (file_type(path) != FileType::folder) {
      add({.path = path, .is_named = input.is_named, .is_table = true});
    } else {
      FolderContents& contents = contents_of(path);
      for (const Path& table : contents.tables)
        add({.path = table, .input_folder = path, .is_table = true});
      contents.unread.tables = {};
      unread_.add(std::exchange(contents.unread, {}));
      findings_.add(Severity::note, "rows_as_samples", {.path = path},
                    fmt::format("this folder contains only {}, so each row became a sample. To "
                                "store each file as one sample, use `shardpack pack`",
                                counted(contents.tables.size(), "table")));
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

  /// Each folder is walked once.
  FolderContents& contents_of(const Path& folder) {
    const auto [entry, is_new] = contents_.try_emplace(folder);
    if (is_new) entry->second = inspect_folder(job_, folder);
    return entry->second;
  }

  static bool is_media_file(const Path& path) {
    return is_media_field(ascii_lower(path.extension().native())) &&
           file_type(path) == FileType::file;
  }

  bool is_loose(const Path& path) {
    if (file_type(path) != FileType::folder) return is_media_file(path);
    return !is_dataset(path) && contents_of(path).is_loose();
  }

  ShardSet as_loose_files(const std::vector<InputPath>& paths) {
    ShardSet set{.kind = InputKind::files};
    for (const InputPath& input : paths) set.loose.push_back(input.path);
    for (const auto& [folder, contents] : contents_) {
      const UnreadFiles& files = contents.unread;
      if (files.unsupported.count > files.loose.count && !files.has_media)
        refuse_unsupported(files.unsupported.first);
    }
    return set;
  }

  void add_folder(const Path& folder, const Path& input) {
    const FolderManifest& listing = manifest_of(folder);
    if (listing.manifest && !options_.takes_unlisted) {
      add_dataset(folder, listing, input);
      return;
    }
    if (is_dataset(folder) && !listing.manifest && !listing.damaged && !options_.takes_unlisted) {
      findings_.add(Severity::error, "unfinished", {.path = folder},
                    "the dataset is unfinished: there is no manifest, so shardpack is still "
                    "writing or was interrupted. Wait for the command to finish, or run the same "
                    "command again. For `pack` and `convert`, add --resume");
    }
    FolderContents& contents = contents_of(folder);
    if (contents.is_loose() && !is_dataset(folder) &&
        !(options_.for_check && contents.unread.has_media)) {
      throw_usage_error(folder,
                        "this folder contains neither a dataset nor shards, unlike the other "
                        "inputs. Leave the folder out, or run `shardpack pack` on it first");
    }
    for (const ShardFile& found : contents.shards) {
      ShardFile shard = listing.manifest ? with_manifest_entry(found.path) : found;
      shard.input_folder = input;
      add(std::move(shard));
    }
    for (const Path& dataset : contents.datasets) add_folder(dataset, input);
    leave_unread(std::exchange(contents.unread, {}), folder);
  }

  void add_dataset(const Path& folder, const FolderManifest& listing, const Path& input) {
    for (const ShardEntry& entry : listing.manifest->shards) {
      ShardFile shard = recorded_shard(folder, listing.manifest, entry);
      shard.input_folder = input;
      add(std::move(shard));
    }
    if (!can_list(folder)) return;
    UnreadFiles files = files_in_dataset(job_, folder);
    const Format format = listing.manifest->type().format;
    const bool checks_strays = options_.for_check && folder == set_.folder && format != Format::mds;
    std::erase_if(files.shards, [&](const Path& path) {
      return checks_strays && path == folder / path.filename() &&
             format_by_name(path.filename().native()) == format;
    });
    if (files.loose.count + files.tables.count == 0) files.side = {};  // the dataset's own files
    leave_unread(std::move(files), folder);
  }

  void leave_unread(UnreadFiles files, const Path& folder) {
    if (options_.for_check && files.has_media) {
      set_.loose.push_back(folder);
      files = {.shards = std::move(files.shards), .unsupported = files.unsupported};
    }
    unread_.add(files);
  }

  /// Skips a named file that is not a shard, because a shell expands `folder/*` to all files.
  bool set_aside(const Path& path, bool is_alone) {
    const std::string name = path.filename();
    const FileKind kind = is_junk(name) ? FileKind::side : file_kind(name);
    const bool is_media = is_media_file(path);
    if (kind == FileKind::shard || (kind == FileKind::loose && !is_media) ||
        (kind == FileKind::side && is_alone) || file_type(path) != FileType::file ||
        (!is_media && !is_arrow_cache_name(name) && begins_as_shard(path))) {
      return false;
    }
    UnreadFiles file{.has_media = is_media};
    if (is_media) file.loose.add(path);
    if (kind == FileKind::table) file.tables.add(path);
    if (kind == FileKind::unsupported_shard) file.unsupported.add(path);
    if (kind == FileKind::side && name != manifest_name && !is_one_of(name, count_file_names))
      file.side.add(path);
    leave_unread(std::move(file), path);
    return true;
  }

  void require_a_shard(const std::string& input) const {
    const auto exists = [](const Path& path) { return file_type(path) != FileType::missing; };
    if (std::ranges::any_of(shards_, exists, &ShardFile::path)) return;
    for (const FileTally& files : {unread_.unsupported, unread_.tables}) {
      if (shards_.empty() && files.count > 0) refuse_unsupported(files.first);
    }
    if (!exists(input) && !can_list(input)) {
      throw_usage_error(
          input,
          "there is no such file or dataset. Check the URL. A web server cannot list a folder, so "
          "name other tools' shards, as in https://HOST/train-{000..099}.tar");
    }
    throw_usage_error(input, exists(input) ? "no shards were found here. Check the path"
                                           : "no such file or folder. Check the path");
  }

  void add_pipe(const Path& path, bool may_be_table) {
    const FileRange bytes = FileRange::open(job_, path, options_.scratch_folder);
    const auto copy = std::make_shared<const File>(dup(bytes.file->descriptor()), bytes.name);
    add({.path = fmt::format("/proc/self/fd/{}", copy->descriptor()),
         .pipe_copy = copy,
         .is_table = may_be_table && begins_as_json_lines(*copy)});
  }

  ShardFile with_manifest_entry(const Path& path) {
    const FolderManifest& listing = manifest_of(folder_of(path));
    const auto found = listing.shards.find(path.filename());
    const bool is_listed = found != listing.shards.end() && listing.manifest->shard_folder.empty();
    return is_listed ? ShardFile{path, listing.manifest, found->second} : ShardFile{path};
  }

  void add_shard(const Path& path, bool is_named) {
    ShardFile shard = with_manifest_entry(path);
    shard.is_named = is_named;
    if (shard.recorded == nullptr) shard.external_count = mds_indexes_.entry_for(path);
    add(std::move(shard));
  }

  /// A glob cannot match a missing shard, so naming all existing shards stands for the dataset.
  void report_unnamed_shards(const Path& folder, const FolderManifest& listing) {
    std::vector<ShardFile> missing;
    std::size_t unnamed = 0;
    for (const auto& [name, entry] : listing.shards) {
      ShardFile shard = recorded_shard(folder, listing.manifest, *entry);
      if (seen_.contains(shard.path.lexically_normal())) continue;
      if (file_type(shard.path) == FileType::missing) missing.push_back(std::move(shard));
      ++unnamed;
    }
    if (unnamed == missing.size() && unnamed < listing.shards.size()) {
      for (ShardFile& shard : missing) add(std::move(shard));
    } else if (unnamed < listing.shards.size()) {
      findings_.add(missing.empty() ? Severity::note : Severity::warning, "partial",
                    {.path = folder},
                    fmt::format("the inputs leave out {} of this dataset's {} (missing on disk: "
                                "{}). Pass the folder to read all shards",
                                with_commas(unnamed), counted(listing.shards.size(), "shard"),
                                with_commas(missing.size())));
    }
  }

  void add(ShardFile shard) {
    if (seen_.insert(shard.path.lexically_normal()).second) shards_.push_back(std::move(shard));
  }

  /// Does for all remote shards at once what would take examine() a request for each. It also ties
  /// each to the version that it has now.
  void examine_objects(const StatusCache& statuses) {
    std::vector<ShardFile*> objects;
    std::vector<Path> paths;
    for (std::size_t number = 0; number < shards_.size(); ++number) {
      if (!part_.takes(number) || !is_url(shards_[number].path)) continue;
      paths.push_back(objects.emplace_back(&shards_[number])->path);
    }
    statuses.prefetch(paths);
    for_each_remote(objects.size(), [&](std::size_t i) {
      job_.checkpoint();
      ShardFile& shard = *objects[i];
      if (file_type(shard.path) == FileType::missing) return;
      const File file = File::open(shard.path);
      shard.opener = [info = file.remote()->info()](const Path& path) {
        return std::make_unique<File>(std::make_shared<RemoteFile>(Url::parse(path).value(), info));
      };
      if (shard.recorded == nullptr) examine_foreign(shard, file);
    });
  }

  /// Moves a shard to its list in the set.
  void examine(std::size_t number) {
    ShardFile& shard = shards_[number];
    set_.identity = hash64(shard.path.filename().native(),
                           set_.identity + (shard.recorded != nullptr ? shard.recorded->crc : 0));
    if (shard.recorded == nullptr) shard.key_stem = key_stems_.make(shard.name());
    if (!part_.takes(number)) {
      set_.others.push_back(std::move(shard));
      return;
    }
    if (file_type(shard.path) == FileType::missing) {
      const std::uint64_t samples = shard.stated_samples();
      set_.missing_samples += samples;
      findings_.add(
          Severity::error, "missing_shard", shard.at(),
          fmt::format("the shard is missing{}. Restore the shard from a copy",
                      samples > 0 ? ", along with its " + counted(samples, "sample") : ""));
      set_.missing.push_back(std::move(shard));
      return;
    }
    const std::unique_ptr<ReadableFile> file = shard.open();
    shard.bytes = file->size();
    if (shard.recorded == nullptr && !is_url(shard.path)) examine_foreign(shard, *file);
    set_.bytes += shard.bytes;
    set_.shards.push_back(std::move(shard));
  }

  const Job& job_;
  Part part_;
  FindingLog& findings_;
  const LocateOptions& options_;
  KeyStems key_stems_;
  ShardSet set_;
  std::map<Path, FolderManifest> manifests_;
  std::map<Path, FolderContents> contents_;
  MdsIndexes mds_indexes_;
  std::vector<ShardFile> shards_;  ///< Of all parts, in order.
  std::set<Path> seen_;
  UnreadFiles unread_;
};

}  // namespace

std::string ShardFile::split() const {
  return recorded != nullptr && is_valid_split(recorded->split) ? recorded->split : named_split;
}

bool ShardSet::all_recorded() const {
  return manifest || (!shards.empty() && std::ranges::all_of(shards, &ShardFile::recorded));
}

ShardSet locate_shards(const Job& job, const std::vector<std::string>& inputs, Part part,
                       FindingLog& findings, const LocateOptions& options) {
  require_usage(!inputs.empty(), "no input was given. Pass a dataset folder or shard files");
  require_usage(part.index < part.count,
                "<part> counts from 0, so the part number must be less than the number of parts");
  return ShardLocator(job, part, findings, options).locate(inputs);
}

}  // namespace shard
