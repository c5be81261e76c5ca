// Chooses the shards among a folder's files, and reports the files that are left.
#include "reader/locate/inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/file_kind.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "reader/locate/foreign_shards.h"
#include "reader/locate/saved_datasets.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

bool is_media_name(const std::string& name) { return is_media_field(ascii_lower(name)); }

bool is_columnar(const std::string& name) {
  return format_by_name(name) == Format::parquet || format_by_name(name) == Format::arrow;
}

std::uint64_t size_or_zero(const Path& path) {
  const FileStatus status = probe_status(path);
  return status.type == FileType::file ? status.stamp.size : 0;
}

std::uint64_t shard_bytes(const SurveyedFolder& folder) {
  std::uint64_t bytes = 0;
  for (const std::string& name : folder.shards) bytes += size_or_zero(folder.path / name);
  return bytes;
}

/// Whether the loose files are more than the shards, and have a tenth of their bytes. A few figures
/// in a repository do not, but the files that were extracted from an archive do.
bool outweigh(std::span<const SurveyedFolder> folders, std::uint64_t shards,
              std::uint64_t bytes_of_shards) {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  for (const SurveyedFolder& folder : folders) {
    for (const std::string& name : folder.loose) {
      bytes += size_or_zero(folder.path / name);
      if (++count > shards && bytes >= bytes_of_shards / 10) return true;
    }
  }
  return false;
}

/// The shards of one format in one folder.
struct FolderShards {
  Path folder;
  Format format = Format::webdataset;
  std::vector<ShardFile> files;
};

class FolderInspector {
 public:
  explicit FolderInspector(FolderSurvey survey) : survey_(std::move(survey)) {
    for (SurveyedFolder& folder : survey_.folders) set_sidecars_aside(folder);
  }

  FolderContents choose_shards() {
    const Path top = survey_.folders.front().path;
    for (SurveyedFolder& folder : survey_.folders) find_shards(folder);
    const auto take_in = [this](const Path& folder) {
      const auto found = std::ranges::find(found_, folder, &FolderShards::folder);
      if (found != found_.end()) take(*found);
      return found != found_.end();
    };
    if (!take_in(top) && !take_in(top / "data") && !survey_.is_cut_short) take_at_any_depth();
    contents_.unread = count_the_rest();
    contents_.tables = std::move(survey_.table_files);
    return std::move(contents_);
  }

  UnreadFiles count_the_rest() {
    UnreadFiles unread{.shards = survey_.datasets,
                       .tables = survey_.tables,
                       .unsupported = survey_.unsupported,
                       .side = survey_.side,
                       .pair_sets = pair_sets_,
                       .unreadable = survey_.unreadable,
                       .is_cut_short = survey_.is_cut_short};
    for (const FolderShards& shards : found_) {
      for (const ShardFile& shard : shards.files) unread.shards.push_back(shard.path);
    }
    std::uint64_t shards = contents_.shards.size();
    for (const SurveyedFolder& folder : survey_.folders) {
      for (const std::string& name : folder.shards) unread.shards.push_back(folder.path / name);
      shards += folder.shards.size();
      if (folder.loose.empty()) continue;
      unread.loose.add({folder.loose.size(), folder.path / folder.loose.front()});
      unread.has_media = unread.has_media || std::ranges::any_of(folder.loose, is_media_name);
    }
    if (are_side_files_data(shards)) unread.loose.add(std::exchange(unread.side, {}));
    return unread;
  }

 private:
  /// Thousands of `.md` or `.py` files are data, not documentation.
  [[nodiscard]] bool are_side_files_data(std::uint64_t shards) const {
    return survey_.side.count > 100 + (8 * shards);
  }

  /// Moves the folder's shards to `found_`. Of several formats, takes the one with top priority.
  void find_shards(SurveyedFolder& folder) {
    set_metadata_aside(folder);
    FolderShards found{folder.path, Format::mds};
    if (folder.has_mds_index) found.files = listed_mds_shards(folder.path);
    if (found.files.empty() && folder.shards.empty()) {
      if (folder.has_mds_index && !unsupported_format_in(folder.path).empty()) {
        for (const std::string& name : std::exchange(folder.loose, {}))
          survey_.unsupported.add(folder.path / name);
      }
      sniff_loose_files(folder, found);
    }
    if (found.files.empty() && !folder.shards.empty()) {
      found.format = *format_by_name(std::ranges::min(folder.shards, {}, [](const auto& name) {
        return traits_of(*format_by_name(name)).priority;
      }));
      std::erase_if(folder.shards, [&](const std::string& name) {
        if (format_by_name(name) != found.format) return false;
        found.files.push_back({folder.path / name});
        return true;
      });
    }
    if (found.files.empty()) return;
    if (found.format == Format::arrow) follow_saved_state(folder, found);
    if (found.format == Format::recordio) set_face_files_aside(folder);
    found_.push_back(std::move(found));
  }

  /// The files that `state.json` does not list stay behind, to be reported.
  static void follow_saved_state(SurveyedFolder& folder, FolderShards& found) {
    std::optional<std::vector<ShardFile>> listed = saved_shards(folder.path);
    if (!listed) return;
    for (const ShardFile& shard : std::exchange(found.files, std::move(*listed)))
      folder.shards.push_back(shard.path.filename());
  }

  /// InsightFace's sets come with `property`, im2rec's lists, and pickled pairs such as `lfw.bin`.
  void set_face_files_aside(SurveyedFolder& folder) {
    std::erase_if(folder.loose, [&](const std::string& name) {
      const bool is_side = name == "property" || name.ends_with(".lst");
      if (!is_side && !name.ends_with(".bin")) return false;
      (is_side ? survey_.side : pair_sets_).add(folder.path / name);
      return true;
    });
  }

  /// A Parquet or Arrow file is a metadata table if the media files next to it outweigh it, unless
  /// it is named `-of-N`. Hugging Face's `metadata.parquet` is a table unless it is the only file.
  void set_metadata_aside(SurveyedFolder& folder) {
    if (folder.shards.empty()) return;
    const bool is_alone =
        survey_.folders.size() == 1 && folder.shards.size() + folder.loose.size() == 1;
    const bool is_of_media = std::ranges::any_of(folder.loose, is_media_name) &&
                             outweigh({&folder, 1}, folder.shards.size(), shard_bytes(folder));
    std::erase_if(folder.shards, [&](const std::string& name) {
      const bool is_table = name == "metadata.parquet"
                                ? !is_alone
                                : is_of_media && is_columnar(name) && !ShardName(name).total;
      if (is_table) survey_.tables.add(folder.path / name);
      return is_table;
    });
  }

  /// img2dataset writes `00000.parquet` beside `00000.tar` or the folder `00000`, with the same
  /// rows.
  void set_sidecars_aside(SurveyedFolder& folder) {
    std::set<std::string> sidecars;
    for (const std::string& name : folder.shards) {
      const std::string stem = name.substr(0, name.find('.'));
      if (!parse_unsigned(stem)) continue;
      if (format_by_name(name) != Format::parquet || is_download_table(folder.path / name))
        sidecars.insert(stem + ".parquet");
    }
    std::erase_if(folder.shards, [&](const std::string& name) {
      if (sidecars.contains(name)) survey_.side.add(folder.path / name);
      return sidecars.contains(name);
    });
  }

  /// Gives up after some folders without a shard, so as not to open many loose files.
  void sniff_loose_files(SurveyedFolder& folder, FolderShards& found) {
    constexpr unsigned max_misses = 16;
    if (misses_ >= max_misses && folder.path.filename() != "data") return;
    const auto [format, names] = shards_by_content(folder.path, folder.loose);
    misses_ += names.empty() ? 1U : 0U;
    found.format = format;
    for (const std::string& name : names) found.files.push_back({folder.path / name});
    std::erase_if(folder.loose, [&sniffed = names](const std::string& name) {
      return std::ranges::binary_search(sniffed, name);
    });
  }

  void take(FolderShards& shards) {
    std::ranges::move(std::exchange(shards.files, {}), std::back_inserter(contents_.shards));
  }

  /// Takes the datasets, and the format with the most bytes.
  void take_at_any_depth() {
    std::map<Format, std::uint64_t> bytes;
    std::uint64_t count = survey_.datasets.size();
    std::uint64_t all_bytes = 0;
    for (const FolderShards& shards : found_) {
      for (const ShardFile& shard : shards.files) {
        const std::uint64_t size = size_or_zero(shard.path);
        bytes[shards.format] += size;
        all_bytes += size;
        ++count;
      }
    }
    // An MDS index leaves no doubt of what the folder is for.
    if (count == 0 || (!bytes.contains(Format::mds) &&
                       (are_side_files_data(count) || outweigh(survey_.folders, count, all_bytes))))
      return;
    contents_.datasets = std::exchange(survey_.datasets, {});
    const auto most =
        std::ranges::max_element(bytes, {}, [](const auto& sum) { return sum.second; });
    for (FolderShards& shards : found_) {
      if (shards.format == most->first) take(shards);
    }
  }

  FolderSurvey survey_;
  std::vector<FolderShards> found_;
  FolderContents contents_;
  FileTally pair_sets_;
  unsigned misses_ = 0;
};

/// MosaicML's reader leaves an uncompressed copy beside a compressed shard.
bool is_copy_of_taken(const Path& path, const std::set<Path>& taken) {
  if (format_by_name(path.filename().native()) != Format::mds) return false;
  if (path.extension() != ".mds") return taken.contains(Path(path).replace_extension());
  const auto next = taken.upper_bound(path);
  return next != taken.end() && next->native().starts_with(path.native() + '.');
}

}  // namespace

FolderContents inspect_folder(const Job& job, const Path& top) {
  return FolderInspector(survey_folder(job, top)).choose_shards();
}

UnreadFiles files_in_dataset(const Job& job, const Path& top) {
  return FolderInspector(survey_folder(job, top)).count_the_rest();
}

bool is_download_table(const Path& parquet) {
  const Path folder = Path(parquet).replace_extension();
  return file_type(folder) == FileType::folder && file_type(parquet) == FileType::file &&
         file_type(folder.native() + "_stats.json") == FileType::file;
}

void refuse_unsupported(const Path& file) {
  std::string_view format = unsupported_format(file.filename().native());
  if (format.empty()) format = unsupported_format_in(folder_of(file));
  if (format.empty()) {
    throw_usage_error(
        file,
        message(
            "JSON Lines and CSV files cannot be read as shards. To make a sample of each row, run "
            "`shardpack convert` on only these files. If the rows describe files, use `shardpack "
            "pack` with <table> instead"));
  }
  throw_usage_error(
      file,
      fmt::format("{} is not supported. Write the data as Parquet, TFRecord, MDS or tar files",
                  format));
}

void UnreadFiles::add(const UnreadFiles& other) {
  shards.insert(shards.end(), other.shards.begin(), other.shards.end());
  loose.add(other.loose);
  tables.add(other.tables);
  unsupported.add(other.unsupported);
  side.add(other.side);
  pair_sets.add(other.pair_sets);
  unreadable.insert(unreadable.end(), other.unreadable.begin(), other.unreadable.end());
  is_cut_short = is_cut_short || other.is_cut_short;
}

void UnreadFiles::report(const std::set<Path>& taken, FindingLog& findings) const {
  const auto add_finding = [&](Severity severity, const char* code, const FileTally& files,
                               std::string_view noun, std::string_view advice) {
    if (files.count == 0) return;
    findings.add(severity, code, {.path = files.first},
                 fmt::format("{}{} {} not read (first: {}){}", is_cut_short ? "at least " : "",
                             counted(files.count, noun), files.count == 1 ? "was" : "were",
                             base_name(files.first), advice));
  };
  FileTally others;
  for (const Path& path : std::set<Path>(shards.begin(), shards.end())) {
    const Path normal = path.lexically_normal();
    if (!taken.contains(normal) && !is_copy_of_taken(normal, taken)) others.add(path);
  }
  add_finding(Severity::warning, "unread_shards", others, "other shard",
              ". Such shards have a different format, are in a different folder, or are not in the "
              "list of shards. If they belong to the data, pass them as inputs too");
  add_finding(
      Severity::warning, "unread_shards", unsupported, "file",
      " because the format is not supported. Write the data as Parquet, or move such files away");
  add_finding(Severity::warning, "unread_files", loose, "loose file",
              " because the input was read as shards. Use `shardpack pack` for loose files. To "
              "read only the shards, pass them by name");
  add_finding(
      Severity::warning, "unread_files", tables, "table",
      ". The result does not include rows, labels or splits from tables. Use `shardpack pack "
      "--table` to join a table to files in tars. To read only the shards, pass them by name");
  add_finding(
      Severity::warning, "unread_files", pair_sets, ".bin file",
      ". Beside RecordIO, these are usually InsightFace's pickled pairs for evaluation, "
      "which are not training samples. Keep them as they are. To read only the shards, pass "
      "them by name");
  add_finding(Severity::note, "side_files", side, "side file",
              ". Side files, such as READMEs, scripts and checksums, are not treated as data");
  for (const Error& error : unreadable) findings.add(as_finding(error, "forbidden"));
}

}  // namespace shard
