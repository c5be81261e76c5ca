// Compares the names and stems of sibling folders, and the suffixes of neighbouring stems.
#include "source/samples/layout/pairing_check.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>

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

bool are_alike(const Subfolder& first, const Subfolder& second) {
  const auto [fewer, more] = std::minmax(first.stats->with_media, second.stats->with_media);
  return &first != &second && fewer > 1 && 2 * fewer > more &&
         split_mention(base_name(first.path)).kind == split_mention(base_name(second.path)).kind;
}

/// Whether `folder` has a counterpart of each file in `media`. Equal stems alone are no sign, since
/// classes often count their files from 1.
bool mirrors(const Subfolder& folder, const Subfolder& media) {
  if (!are_alike(folder, media)) return false;
  if (folder.stats->extends_stems_of(*media.stats)) return true;
  if (!folder.stats->shares_stems_with(*media.stats)) return false;
  const std::string_view name = base_name(folder.path);
  const std::string_view other = base_name(media.path);
  const std::string side = side_word(name);
  if (!side.empty() && !side_word(other).empty()) return side != side_word(other);
  // Not `gas_mask`, nor `mask` beside `nomask`.
  const std::string word = split_mention(name).rest;
  return is_annotation_tree(name) && !is_annotation_tree(other) &&
         (word.empty() || (is_annotation_tree(word) && !mentions(other, {word})));
}

/// `A`, `B` and `label`, or `blur` and `sharp`.
std::optional<ParallelTrees> find_mirrored(const std::vector<Subfolder>& siblings) {
  constexpr std::size_t max_siblings = 12;
  if (siblings.size() > max_siblings) return std::nullopt;
  for (const Subfolder& media : siblings) {
    const auto is_mirror = [&](const Subfolder& folder) { return mirrors(folder, media); };
    if (std::ranges::none_of(siblings, is_mirror)) continue;
    ParallelTrees trees{media, {}, true};
    for (const Subfolder& folder : siblings) {
      if (is_mirror(folder) ||
          (are_alike(folder, media) && folder.stats->shares_stems_with(*media.stats)))
        trees.annotations.push_back(folder);
    }
    return trees;
  }
  return std::nullopt;
}

void find_trees_in(const Subfolder& parent, std::vector<ParallelTrees>& found) {
  std::vector<ParallelTrees> trees;
  std::vector<Subfolder> others;
  std::vector<Subfolder> all;
  for (const auto& [name, stats] : parent.stats->below) {
    const Subfolder& folder = all.emplace_back(Subfolder{path_below(parent, name), &stats});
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
  std::erase_if(trees, [](const ParallelTrees& tree) { return tree.annotations.empty(); });
  if (trees.empty()) {
    if (std::optional<ParallelTrees> mirrored = find_mirrored(all)) trees.push_back(*mirrored);
  }
  std::ranges::move(trees, std::back_inserter(found));
}

/// The length of a final `.word`, or of `_mask` and its like. 0 if there is none.
std::size_t suffix_bytes(std::string_view name) {
  const auto is_letter = [](char c) { return is_ascii_alnum(c) && !is_ascii_digit(c); };
  const std::size_t dot = name.rfind('.');
  if (dot != std::string_view::npos && dot > 0 && dot + 1 < name.size() &&
      std::ranges::all_of(name.substr(dot + 1), [&](char c) { return c == '_' || is_letter(c); })) {
    return is_media_field(ascii_lower(name.substr(dot + 1))) ? 0 : name.size() - dot;
  }
  const std::size_t bytes = last_word_bytes(name);
  if (bytes == 0) return 0;
  constexpr auto suffixes =
      std::to_array<std::string_view>({"mask", "seg", "segmentation", "gt", "label", "labels",
                                       "depth", "annotation", "caption", "target"});
  return is_one_of(ascii_lower(name.substr(name.size() - bytes + 1)), suffixes) ? bytes : 0;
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
  while (!open_.empty() && !stem.starts_with(open_.back().base)) close_family();
  if (const std::size_t word = last_word_bytes(base_name(stem)); word > 0 && suffix == 0)
    family_of(stem.substr(0, stem.size() - word)).has_other_word = true;
  StemFamily& family = family_of(base);
  ++family.samples;
  if (suffix > 0 && family.endings.size() < max_endings)
    family.endings.push_back(ascii_lower(stem.substr(base.size())) + '.' + group.files[0].field);
}

SuffixCounter::StemFamily& SuffixCounter::family_of(std::string_view base) {
  const auto found = std::ranges::lower_bound(open_, base, std::less<>(), &StemFamily::base);
  return found != open_.end() && found->base == base ? *found
                                                     : *open_.insert(found, {std::string(base)});
}

void SuffixCounter::close_family() {
  const StemFamily& family = open_.back();
  for (const std::string& ending : family.endings) {
    // --compound would not bring `a.mask` to `a_sat`.
    const bool has_partner = family.samples > 1 || (family.has_other_word && ending[0] != '.');
    if (has_partner && (counts_.size() < max_endings || counts_.contains(ending)))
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
