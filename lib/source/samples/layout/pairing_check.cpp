// Compares the names and stems of sibling folders, and the suffixes of neighbouring stems.
#include "source/samples/layout/pairing_check.h"

#include <algorithm>
#include <array>

#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_endings = 32;

bool annotates(const Subfolder& folder, const Subfolder& media) {
  // Fewer files than this in `annotations` are tables, and not one for each image.
  constexpr std::uint64_t min_unmatched_files = 16;
  const FolderStats& own = *folder.stats;
  const bool is_named = is_annotation_tree(base_name(folder.path));
  if (own.with_media == 0 && own.shares_stems_with(*media.stats))
    return is_named || own.samples > 1;
  const std::string_view name = base_name(media.path);
  return is_named && (is_media_tree(name) || is_split_name(name)) &&
         (own.with_media > 0 ||
          (own.samples >= min_unmatched_files && 2 * own.samples >= media.stats->samples));
}

void find_trees_in(const Subfolder& parent, std::vector<ParallelTrees>& found) {
  std::vector<ParallelTrees> trees;
  std::vector<Subfolder> others;
  for (const auto& [name, stats] : parent.stats->below) {
    const Subfolder folder{path_below(parent, name), &stats};
    find_trees_in(folder, found);
    if (stats.with_media > 0 && !is_annotation_tree(name)) {
      trees.push_back({folder, {}});
    } else {
      others.push_back(folder);
    }
  }
  for (const Subfolder& other : others) {
    // `train_masks` belongs to `train_images`, even if `test_images` has the same stems.
    const auto rank = [&](const ParallelTrees& tree) {
      return std::array{annotates(other, tree.media),
                        split_mention(base_name(other.path)).kind ==
                            split_mention(base_name(tree.media.path)).kind,
                        other.stats->shares_stems_with(*tree.media.stats)};
    };
    const auto best = std::ranges::max_element(trees, {}, rank);
    if (best != trees.end() && annotates(other, best->media)) {
      best->annotations.push_back(other);
    } else if (parent.stats->own_with_media > 0 && is_annotation_tree(base_name(other.path)) &&
               other.stats->shares_stems_with(*parent.stats)) {
      found.push_back({parent, {other}});
    }
  }
  for (ParallelTrees& tree : trees) {
    if (!tree.annotations.empty()) found.push_back(std::move(tree));
  }
}

/// The length of a final `.word`, or of `_mask` and its like. 0 if there is none.
std::size_t suffix_bytes(std::string_view name) {
  const auto is_letter = [](char c) { return is_ascii_alnum(c) && !is_ascii_digit(c); };
  const std::size_t dot = name.rfind('.');
  if (dot != std::string_view::npos && dot > 0 && dot + 1 < name.size() &&
      std::ranges::all_of(name.substr(dot + 1), [&](char c) { return c == '_' || is_letter(c); })) {
    return is_media_field(ascii_lower(name.substr(dot + 1))) ? 0 : name.size() - dot;
  }
  if (name.empty() || !is_letter(name.back())) return 0;
  const std::size_t joint = name.find_last_of("_-");
  constexpr auto suffixes = std::to_array<std::string_view>(
      {"mask", "seg", "segmentation", "gt", "label", "labels", "depth", "annotation", "caption"});
  return joint != std::string_view::npos && joint > 0 &&
                 is_one_of(ascii_lower(name.substr(joint + 1)), suffixes)
             ? name.size() - joint
             : 0;
}

}  // namespace

bool ParallelTrees::share_stems() const {
  return std::ranges::all_of(annotations, [&](const Subfolder& folder) {
    return folder.stats->shares_stems_with(*media.stats);
  });
}

std::vector<ParallelTrees> find_parallel_trees(const FolderTree& tree) {
  std::vector<ParallelTrees> found;
  find_trees_in(tree.top(), found);
  return found;
}

void SuffixCounter::add(const FileGroup& group) {
  ++samples_;
  const std::string_view stem = group.stem;
  const std::size_t suffix = group.files.size() == 1 ? suffix_bytes(base_name(stem)) : 0;
  const std::string_view base = stem.substr(0, stem.size() - suffix);
  while (!open_.empty() && !base.starts_with(open_.back().base)) close_family();
  if (open_.empty() || open_.back().base != base) open_.push_back({std::string(base)});
  StemFamily& family = open_.back();
  ++family.samples;
  if (suffix > 0 && family.endings.size() < max_endings)
    family.endings.push_back(ascii_lower(stem.substr(base.size())) + '.' + group.files[0].field);
}

void SuffixCounter::close_family() {
  for (const std::string& ending : open_.back().endings) {
    if (open_.back().samples > 1 && (counts_.size() < max_endings || counts_.contains(ending)))
      ++counts_[ending];
  }
  open_.pop_back();
}

std::vector<std::string> SuffixCounter::finish() {
  while (!open_.empty()) close_family();
  std::vector<std::string> common;
  for (const auto& [ending, count] : counts_) {
    if (8 * count >= samples_ && (count > 1 || samples_ <= 3)) common.push_back(ending);
  }
  return common;
}

}  // namespace shard
