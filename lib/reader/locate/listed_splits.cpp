// Finds the split lists above shards, and matches the shards' paths with their patterns.
#include "reader/locate/listed_splits.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/file_tally.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/manifest/saved_dataset.h"
#include "formats/manifest/split_lists.h"
#include "io/store/store.h"
#include "reader/locate/foreign_shards.h"
#include "reader/locate/patterns.h"

namespace shard {
namespace {

/// `**/` stands for any number of folders, or none.
bool matches_listed(std::string glob, const std::string& path) {
  const std::size_t deep = glob.find("**/");
  const int flags = glob.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  return fnmatch(glob.c_str(), path.c_str(), flags) == 0 ||
         (deep != std::string::npos && fnmatch(glob.erase(deep, 3).c_str(), path.c_str(), 0) == 0);
}

/// The split list of one folder, if it has one.
class FolderSplitList {
 public:
  explicit FolderSplitList(const Path& folder) : folder_(folder) {
    for (const char* name :
         {".nv-meta/split.yaml", ".nv-meta/split.json", saved_splits_name, "README.md"}) {
      if (probe_type(folder / name) != FileType::file) continue;
      file_ = folder / name;
      try {
        read();
      } catch (const FormatError& error) {
        failure_ = error.what();
      } catch (const Error& error) {
        if (is_outage(error)) throw;
        failure_ = error.what();
      }
      break;
    }
  }

  /// Nothing if the list does not name the shard.
  std::optional<ListedSplit> look_up(const Path& shard) {
    if (patterns_.empty() || !failure_.empty()) return std::nullopt;
    std::set<std::string> splits = splits_of(full_path(shard).lexically_relative(folder_));
    if (splits.empty()) {
      unlisted_.add(shard);
      return std::nullopt;
    }
    is_used_ = true;
    splits.erase("");
    if (splits.empty()) return ListedSplit();
    const bool is_held_out = split_mentioned_in(shard.filename().native()) > SplitKind::training;
    if (splits.size() == 1 && !(is_held_out && *splits.begin() == default_split))
      return ListedSplit{file_, *splits.begin()};
    disputed_.add(shard);
    return ListedSplit();
  }

  void report(FindingLog& findings) const {
    const auto warn = [&](const std::string& text) {
      findings.add(Severity::warning, "split_list", {.path = file_}, text);
    };
    const auto warn_of = [&](const FileTally& shards, std::string_view problem) {
      if (shards.count == 0) return;
      warn(
          fmt::format("this split list gives {} {} (first: {}), so file and folder names were used "
                      "instead. Pass only the shards that you want, or convert the shards of each "
                      "split with --split NAME",
                      counted(shards.count, "shard"), problem, shards.first));
    };
    if (!failure_.empty())
      warn(failure_ +
           ". File and folder names were used to find the splits instead. Fix this list, or move "
           "it away");
    if (!is_used_) return;
    warn_of(unlisted_, "no split");
    warn_of(disputed_,
            "either several splits, or the split train although the file name says val or test");
    if (exclusions_ > 0) {
      findings.add(Severity::warning, "ignored_exclusions", {.path = file_},
                   fmt::format("ignored {} listed under `exclude`. To delete those samples from "
                               "the converted dataset, use `shardpack remove`",
                               counted(exclusions_, "name")));
    }
  }

 private:
  void read() {
    constexpr std::uint64_t max_list_bytes = 16 << 20;
    const std::string text = read_file(file_, max_list_bytes).value_or("");
    const SplitList list = file_.extension() == ".md"              ? parse_card_splits(text)
                           : file_.filename() == saved_splits_name ? parse_saved_splits(text)
                                                                   : parse_energon_splits(text);
    exclusions_ = list.exclusions;
    for (const SplitList::SplitPattern& entry : list.entries) {
      for (const std::string& name : expand_braces(entry.pattern)) {
        const std::string glob = Path(name).lexically_normal();
        const std::size_t wildcard = glob.find_first_of("*?[");
        const std::size_t fixed =
            wildcard == std::string::npos ? glob.size() : glob.rfind('/', wildcard) + 1;
        patterns_.emplace(glob.substr(0, fixed), SplitList::SplitPattern{entry.split, glob});
      }
      if (patterns_.size() > max_shards)
        throw FormatError(
            fmt::format("the split list has more than {}", counted(max_shards, "shard")));
    }
  }

  [[nodiscard]] std::set<std::string> splits_of(const std::string& path) const {
    std::set<std::string> splits;
    for (std::size_t fixed = 0; fixed <= path.size(); ++fixed) {
      if (fixed > 0 && fixed < path.size() && path[fixed - 1] != '/') continue;
      for (auto [at, end] = patterns_.equal_range(path.substr(0, fixed)); at != end; ++at) {
        if (matches_listed(at->second.pattern, path)) splits.insert(at->second.split);
      }
    }
    return splits;
  }

  Path folder_;
  Path file_;
  std::string failure_;
  /// By the folders before the first wildcard, or by the whole path if there is none.
  std::multimap<std::string, SplitList::SplitPattern> patterns_;
  std::size_t exclusions_ = 0;
  bool is_used_ = false;
  FileTally unlisted_;
  FileTally disputed_;
};

}  // namespace

std::vector<ListedSplit> listed_splits(std::span<const ShardFile> shards, FindingLog& findings) {
  std::map<Path, FolderSplitList> lists;
  std::vector<ListedSplit> splits(shards.size());
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const ShardFile& shard = shards[i];
    if (shard.pipe_copy || (shard.manifest && !shard.manifest->is_adopted)) continue;
    for (const Path& folder : folders_above(shard.path)) {
      if (auto found = lists.try_emplace(folder, folder).first->second.look_up(shard.path)) {
        splits[i] = std::move(*found);
        break;
      }
    }
  }
  for (const auto& [folder, list] : lists) list.report(findings);
  return splits;
}

}  // namespace shard
