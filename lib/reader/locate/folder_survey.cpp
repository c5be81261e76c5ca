// Walks a folder level by level. Stops early after too many files that are not shards.
#include "reader/locate/folder_survey.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/dataset_files.h"
#include "dataset/file_kind.h"
#include "formats/archive/junk.h"
#include "formats/common/text.h"
#include "formats/mds/mds.h"
#include "io/store/store.h"

namespace shard {
namespace {

/// Only stat() can identify a link to a folder, or a folder on a file system that does not report
/// types. That call is skipped for names that end in a file extension.
bool is_folder_entry(const Path& folder, const FolderEntry& entry) {
  if (entry.is_folder) return true;
  const std::string_view extension = extension_of(entry.name);
  const bool has_extension = extension.size() < entry.name.size() && extension.size() > 2 &&
                             extension.size() <= 4 && !is_ascii_digit(extension.front());
  if ((has_extension || file_kind(entry.name) == FileKind::shard) && extension != "lmdb")
    return false;
  return probe_type(folder / entry.name) == FileType::folder;
}

bool holds_dataset(const Path& folder) try {
  return file_type(hidden_folder(folder)) == FileType::folder || load_manifest(folder);
} catch (const StoreError&) {
  throw;
} catch (const Error&) {
  return false;  // a broken manifest.json with no hidden folder beside it may be anybody's
}

class FolderSurveyor {
 public:
  explicit FolderSurveyor(const Job& job) : job_(job) {}

  FolderSurvey run(const Path& top) {
    list(top);
    for (; !pending_.empty() && !survey_.is_cut_short; pending_.pop_front()) {
      const Path folder = pending_.front();
      try {
        holds_dataset(folder) ? add_dataset(folder) : list(folder);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::io || is_outage(error)) throw;
        survey_.unreadable.push_back(error);
      }
    }
    std::ranges::sort(survey_.folders, {}, &SurveyedFolder::path);
    std::ranges::sort(survey_.datasets);
    std::ranges::sort(survey_.table_files);
    return std::move(survey_);
  }

 private:
  bool is_new(const FileStatus& folder) {
    return folder.stamp.inode == 0 || visited_.emplace(folder.device, folder.stamp.inode).second;
  }

  void add_dataset(const Path& folder) {
    if (is_new(file_status(folder))) survey_.datasets.push_back(folder);
  }

  void list(const Path& path) {
    const File opened = File::open_folder(path);
    if (!is_new(opened.status())) return;
    SurveyedFolder folder{path};
    std::vector<std::pair<bool, std::string>> subfolders;
    while (const auto entries = list_more(opened, buffer_)) {
      job_.checkpoint();
      for (const FolderEntry& entry : *entries) {
        if (entry.name == hidden_folder_name) continue;
        ++others_;
        if (entry.name.starts_with('.') || is_junk(entry.name)) {
          survey_.side.add(path / entry.name);
        } else if (is_folder_entry(path, entry)) {
          subfolders.emplace_back(entry.name != "data", entry.name);
        } else {
          add_file(folder, entry.name);
        }
      }
      // Each shard may have a folder and a few side files of its own.
      survey_.is_cut_short = others_ > max_surveyed_files + (8 * shards_);
      if (survey_.is_cut_short) break;
    }
    // Which shards were met by then depends on the order of the listing.
    if (survey_.is_cut_short) folder.shards.clear();
    std::ranges::sort(folder.shards);
    std::ranges::sort(folder.loose);
    if (survey_.folders.empty() || !folder.shards.empty() || !folder.loose.empty() ||
        folder.has_mds_index) {
      survey_.folders.push_back(std::move(folder));
    }
    std::ranges::sort(subfolders);  // `data` first, where Hugging Face keeps its shards
    for (const auto& subfolder : subfolders) pending_.push_back(path / subfolder.second);
  }

  void add_file(SurveyedFolder& folder, const std::string& name) {
    switch (file_kind(name)) {
      case FileKind::shard:
        folder.shards.push_back(name);
        if (++shards_ <= max_shards) break;
        throw_usage_error(folder.path, message("the input has more than {}. Pass fewer folders",
                                               counted(max_shards, "shard")));
      case FileKind::loose:
        folder.loose.push_back(name);
        break;
      case FileKind::unsupported_shard:
        survey_.unsupported.add(folder.path / name);
        break;
      case FileKind::table:
        survey_.tables.add(folder.path / name);
        survey_.table_files.push_back(folder.path / name);
        break;
      case FileKind::side:
        survey_.side.add(folder.path / name);
        folder.has_mds_index = folder.has_mds_index || name == mds::index_file_name;
        break;
    }
  }

  const Job& job_;
  FolderSurvey survey_;
  std::deque<std::string> pending_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> visited_;
  std::vector<char> buffer_ = std::vector<char>(32 << 10);
  std::uint64_t shards_ = 0;
  std::uint64_t others_ = 0;
};

}  // namespace

FolderSurvey survey_folder(const Job& job, const Path& top) { return FolderSurveyor(job).run(top); }

}  // namespace shard
