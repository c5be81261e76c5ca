// Implements FolderTree, and finds the folders in it that name splits.
#include "source/samples/layout/folder_tree.h"

#include <algorithm>
#include <iterator>

#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_subfolders = 256;
constexpr std::size_t max_folders_per_depth = 8192;
constexpr std::size_t max_kept_name_bytes = 64;

/// `holdout2` beside `train` is a split if both have the class `cat`.
bool shares_a_class(const FolderStats& first, const FolderStats& second) {
  return std::ranges::any_of(first.below, [&](const auto& folder) {
    const std::string& name = folder.first;
    return second.below.contains(name) && !words_of(name).empty() && !is_media_tree(name) &&
           !is_annotation_tree(name);
  });
}

void note_own_sample(FolderStats& folder, std::string_view file_name) {
  if (++folder.own_samples <= FolderStats::max_first_stems && !file_name.empty() &&
      file_name.size() <= max_kept_name_bytes) {
    folder.own_names.emplace_back(file_name);
  }
}

void find_left_behind(const Subfolder& folder, const std::vector<Subfolder>& kept,
                      LeftBehind& left) {
  if (std::ranges::count(kept, folder.stats, &Subfolder::stats) > 0) return;
  const auto is_inside = [&](const Subfolder& other) {
    return folder.path.empty() || other.path.starts_with(folder.path + '/');
  };
  if (std::ranges::none_of(kept, is_inside)) return left.folders.push_back(folder);
  if (folder.stats->own_samples > 0) left.own_files.push_back(folder);
  for (const auto& [name, stats] : folder.stats->below) {
    if (!name.starts_with('.') || stats.with_media > 0)
      find_left_behind({path_below(folder, name), &stats}, kept, left);
  }
}

}  // namespace

bool FolderStats::shares_stems_with(const FolderStats& other) const {
  return std::ranges::find_first_of(first_stems, other.first_stems) != first_stems.end();
}

bool FolderStats::extends_stems_of(const FolderStats& other) const {
  const auto extended = std::ranges::count_if(other.first_stems, [&](std::uint64_t stem) {
    return std::ranges::count(first_bases, stem) > 0;
  });
  return 2 * extended > std::ssize(other.first_stems);
}

std::string path_below(const Subfolder& parent, std::string_view name) {
  return parent.path.empty() ? std::string(name) : parent.path + '/' + std::string(name);
}

void FolderTree::add(std::string_view stem, std::uint32_t source, SampleMedia media,
                     std::string_view file_name, std::string_view field) {
  const bool is_notice = is_notice_name(base_name(stem));
  const std::uint64_t with_media = media != SampleMedia::none ? 1 : 0;
  FolderStats* folder = &top_;
  for (std::size_t depth = 0; folder != nullptr; ++depth) {
    if (folder->samples++ == 0) folder->source = source;
    folder->with_media += with_media;
    if (folder->field.empty() && !is_notice) folder->field = field;
    if (folder->first_stems.size() < FolderStats::max_first_stems) {
      folder->first_stems.push_back(hash64(stem));
      if (const std::size_t word = last_word_bytes(base_name(stem)); word > 0)
        folder->first_bases.push_back(hash64(stem.substr(0, stem.size() - word)));
    }
    const std::size_t slash = stem.find('/');
    if (slash == std::string_view::npos) {
      if (!is_notice) note_own_sample(*folder, file_name);
      folder->own_with_media += with_media;
      return;
    }
    folder = enter(*folder, stem.substr(0, slash), depth);
    stem.remove_prefix(slash + 1);
  }
}

/// Null past the limits, which are twice as high for the names of splits.
FolderStats* FolderTree::enter(FolderStats& parent, std::string_view name, std::size_t depth) {
  if (const auto found = parent.below.find(name); found != parent.below.end())
    return &found->second;
  const auto has_room = [&](std::size_t factor) {
    return depth < max_depth && parent.below.size() < factor * max_subfolders &&
           folders_by_depth_.at(depth) < factor * max_folders_per_depth;
  };
  if (!has_room(1) && !(has_room(2) && is_split_name(name))) {
    parent.has_more = true;
    return nullptr;
  }
  ++folders_by_depth_.at(depth);
  return &parent.below[std::string(name)];
}

std::vector<Subfolder> FolderTree::data_folders(const Subfolder& parent) const {
  std::vector<Subfolder> folders;
  std::vector<std::string_view> names;
  for (const auto& [name, stats] : parent.stats->below) {
    if (is_media() && stats.with_media == 0) continue;
    folders.push_back({path_below(parent, name), &stats});
    names.emplace_back(name);
  }
  const std::vector<SplitKind> kinds = split_folders(names);
  for (std::size_t i = 0; i < folders.size(); ++i) folders[i].split = kinds[i];

  const auto train = std::ranges::find(names, SplitKind::training, split_kind);
  if (train == names.end()) return folders;
  Subfolder& training = folders[static_cast<std::size_t>(train - names.begin())];
  for (Subfolder& other : folders) {
    const std::string_view name = base_name(other.path);
    if (is_split_name(name) || other.split != SplitKind::none || is_annotation_tree(name)) continue;
    if (!is_other_split_name(name) &&
        (names.size() > max_likely_splits || !shares_a_class(*other.stats, *training.stats))) {
      continue;
    }
    other.split = SplitKind::test;
    training.split = SplitKind::training;
  }
  return folders;
}

Subfolder FolderTree::unwrapped() const {
  Subfolder root = top();
  for (std::vector<Subfolder> below = data_folders(root);
       below.size() == 1 && below[0].split == SplitKind::none && own_data(*root.stats) == 0;
       below = data_folders(root)) {
    root = below[0];
  }
  return root;
}

LeftBehind FolderTree::left_behind(const std::vector<Subfolder>& kept) const {
  LeftBehind left;
  find_left_behind(top(), kept, left);
  return left;
}

std::vector<Subfolder> FolderTree::splits_below(const Subfolder& parent) const {
  std::vector<Subfolder> splits;
  for (Subfolder& folder : data_folders(parent)) {
    // A lone `train` may wrap a further division, as in `train/train` beside `train/val`.
    std::vector<Subfolder> inner;
    if (folder.split <= SplitKind::training) inner = splits_below(folder);
    if (folder.split != SplitKind::none) splits.push_back(std::move(folder));
    std::ranges::move(inner, std::back_inserter(splits));
  }
  return splits;
}

}  // namespace shard
