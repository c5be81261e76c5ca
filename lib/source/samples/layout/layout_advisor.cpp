// Recognises common folder layouts: parallel trees, wrappers, splits, classes and tables.
#include "source/samples/layout/layout_advisor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/layout/class_check.h"
#include "source/samples/layout/ignored_folders.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

bool is_split_folder(const Subfolder& folder) { return folder.split != SplitKind::none; }

}  // namespace

void LayoutAdvisor::add(const FileGroup& group) {
  const SampleMedia media = media_of(group.files);
  has_cls_files_ =
      has_cls_files_ || std::ranges::count(group.files, label_field, &GroupedFile::field) > 0;
  const GroupedFile& main = *std::ranges::max_element(
      group.files, {}, [](const GroupedFile& file) { return is_media_field(file.field); });
  folders_.add(group.stem, group.files[0].source, media, base_name(main.path), main.field);
  suffixes_.add(group);
  // A file that has its own label or caption is a whole sample.
  if (group.files.size() == 1) {
    (media == SampleMedia::none ? other_variants_ : media_variants_).add(group.stem, main.field);
    source_overlap_.add(group.stem, main);
  }
  containers_.add(group, media != SampleMedia::none);
  label_files_.add(group, media != SampleMedia::none);
}

std::vector<Suggestion> LayoutAdvisor::finish(const LayoutOptions& given, FindingLog& findings) {
  if (folders_.is_media() || !containers_.dominate()) trees_ = find_parallel_trees(folders_);
  std::erase_if(trees_, [&](const ParallelTrees& trees) {
    return trees.may_be_classes && given.labels_from_dirs &&
           std::ranges::count(trees.media.path, '/') == (given.splits_from_dirs ? 1 : 0);
  });
  if (trees_.empty() && !containers_.dominate())
    sample_folder_ = find_sample_folder(folders_, given.labels_from_dirs);
  for (std::string& ending : suffixes_.finish()) {
    const std::optional<std::string> field = ending[0] == '.' ? as_field(ending) : std::nullopt;
    field ? compounds_.push_back(*field) : other_endings_.push_back(std::move(ending));
  }
  label_files_.finish(
      folders_, given,
      sample_folder_ || !trees_.empty() || !compounds_.empty() || !other_endings_.empty());
  const std::vector<Suggestion> suggestions = suggest(given);

  const auto splitting = std::ranges::find_if(suggestions, [](const Suggestion& suggestion) {
    return suggestion.options.find("--splits dirs") != std::string::npos;
  });
  std::string remedy;
  if (splitting != suggestions.end()) {
    remedy = "To keep the splits apart, try " + splitting->options;
  } else if (!trees_.empty()) {
    // One folder of a split might hold its masks alone.
    remedy =
        "Pack each split separately with --split NAME, and pair its files as the warning "
        "unpaired_files describes";
  }
  FindingLog own;
  splits_.warn(given, remedy, own);
  if (!trees_.empty()) pairing_.warn_of_trees(trees_, has_split_folders(trees_[0].media), own);
  if (sample_folder_) {
    pairing_.warn_of_sample_folder(*sample_folder_, own);
  } else {
    pairing_.warn_of_endings(compounds_, other_endings_, own);
  }
  warn_of_variants(given, own);
  containers_.warn(given, folders_.is_media(), own);
  if (!containers_.dominate()) label_files_.warn(given, own);
  const bool is_explained =
      given.labels_from_dirs || given.has_tables || has_cls_files_ || !given.required.empty();
  if (!is_explained && own.findings().counts.empty()) {
    source_overlap_.warn(own);
    warn_of_ignored_folders(folders_, given.splits_from_dirs, own);
  }
  findings.add(own.findings());
  return suggestions;
}

/// The weakest sign of unpaired files: any other comes first, and per-file labels rule it out.
void LayoutAdvisor::warn_of_variants(const LayoutOptions& given, FindingLog& findings) const {
  if (sample_folder_ || !trees_.empty() || !compounds_.empty() || !other_endings_.empty() ||
      containers_.dominate() || given.has_tables) {
    return;
  }
  // A mask is no sample of its image's class. Other variants may be, so with classes from folders
  // the search, which compares thousands of pairs, is needed only if a name suggests a mask.
  const auto is_mask = [](std::string_view name) {
    return mentions(name, {"mask"}) || is_derived_name(name);
  };
  const NameVariants& variants = folders_.is_media() ? media_variants_ : other_variants_;
  if (given.labels_from_dirs && !variants.has_name(is_mask)) return;
  const std::optional<VariantGroup> group = variants.find();
  if (!group) return;
  const bool has_masks = !group->spans_folders && std::ranges::any_of(group->endings, is_mask);
  if (has_masks || !given.labels_from_dirs)
    PairingAdvice::warn_of_variants(*group, given.required, findings);
}

/// Nothing if one job cannot pair the trees, or they are not all of the data.
std::optional<LayoutAdvisor::DatasetRoot> LayoutAdvisor::root_of_trees() const {
  const ParallelTrees& trees = trees_[0];
  if (trees.may_be_classes || trees_.size() > 1 || sources_.size() > 1) return std::nullopt;
  const std::vector<Subfolder> kept = trees.all();
  std::uint64_t with_media = 0;
  for (const Subfolder& tree : kept) with_media += tree.stats->with_media;
  const std::optional<std::string> sources = pairing_.as_sources(trees_);
  if (!sources || with_media < folders_.top().stats->with_media ||
      (with_media == 0 && !folders_.left_behind(kept).folders.empty())) {
    return std::nullopt;
  }
  return DatasetRoot{trees.media,
                     Suggestion{*sources,
                                "use these folders as the sources, instead of the folder above "
                                "them. Their files seem to belong together" +
                                    pairing_.left_out(kept)}};
}

std::optional<LayoutAdvisor::DatasetRoot> LayoutAdvisor::find_root(
    const LayoutOptions& given) const {
  if (!trees_.empty()) return root_of_trees();
  const Subfolder root = folders_.unwrapped();
  if (root.path.empty() || folders_.data_folders(root).empty() || sources_.size() > 1)
    return DatasetRoot{folders_.top()};
  std::uint64_t outside = 0;
  for (const Subfolder& folder : folders_.left_behind({root}).folders)
    outside += folder.stats->samples;
  // So many files are data too, such as the point clouds that the images illustrate.
  if (2 * outside > root.stats->samples && !label_files_.has_tables() && !given.has_tables)
    return DatasetRoot{folders_.top()};
  const std::string role =
      outside == 0 ? "contains all the other folders" : "contains all images, audio and video";
  if (sources_[0].archive) {
    const auto depth = std::ranges::count(root.path, '/') + 1;
    return DatasetRoot{root, Suggestion{fmt::format("--strip {}", given.strip + depth),
                                        fmt::format("the folder {} {}", root.path, role)}};
  }
  if (file_type(sources_[0].locate(root.path)) != FileType::folder)
    return DatasetRoot{folders_.top()};
  return DatasetRoot{root, Suggestion{pairing_.typed(root), "use this folder as the source. It " +
                                                                role + pairing_.left_out({root})}};
}

/// Whether --splits dirs would put every sample below `root` into the right split.
bool LayoutAdvisor::has_split_folders(const Subfolder& root) const {
  const std::vector<Subfolder> folders = folders_.data_folders(root);
  const auto splits = static_cast<std::size_t>(std::ranges::count_if(folders, is_split_folder));
  const auto is_one_split = [&](const Subfolder& folder) {
    const auto is_other = [&](const Subfolder& inner) {
      return inner.split != split_mention(base_name(folder.path)).kind;
    };
    return std::ranges::none_of(folders_.splits_below(folder), is_other);
  };
  // `train_HR` and `train_LR`, or `train-000` and `train-001`, belong to one split.
  const auto training = std::ranges::count(folders, SplitKind::training, &Subfolder::split);
  return splits > 0 && 2 * splits >= folders.size() && training <= 1 &&
         folders_.own_data(*root.stats) == 0 && std::ranges::all_of(folders, is_one_split) &&
         std::ranges::all_of(root.stats->below, [](const auto& folder) {
           return is_valid_split(folder.first) ||
                  (is_hidden_folder(folder.first) && folder.second.with_media == 0);
         });
}

/// The names of the classes, if all samples of all `splits` are in folders that may be the same
/// classes.
std::vector<std::string> LayoutAdvisor::class_folders(const std::vector<Subfolder>& splits) const {
  const FolderStats& most = *std::ranges::max_element(splits, {}, [](const Subfolder& split) {
                               return split.stats->below.size();
                             })->stats;
  std::vector<std::string> names;
  for (const auto& [name, stats] : most.below) {
    if (!is_hidden_folder(name) || stats.with_media > 0) names.push_back(name);
  }
  if (names.size() < 2 || std::ranges::all_of(names, is_part_name)) return {};
  for (const Subfolder& split : splits) {
    const std::vector<Subfolder> classes = folders_.data_folders(split);
    const auto is_visible = [](const auto& folder) { return !is_hidden_folder(folder.first); };
    if (folders_.own_data(*split.stats) > 0 ||
        std::ssize(classes) < std::ranges::count_if(split.stats->below, is_visible)) {
      return {};
    }
    for (const Subfolder& folder : classes) {
      const std::string_view name = base_name(folder.path);
      const bool is_nested =
          folders_.own_data(*folder.stats) == 0 && folder.stats->below.size() > 1;
      if (is_nested || is_split_folder(folder) || is_media_tree(name) || is_hidden_folder(name) ||
          (!most.has_more && !most.below.contains(name))) {
        return {};
      }
    }
  }
  return names;
}

/// The classes that --labels dirs gives or would give. None if the labels come from elsewhere.
std::vector<std::string> LayoutAdvisor::likely_classes(const Subfolder& root, bool by_folder,
                                                       bool has_tables,
                                                       const LayoutOptions& given) const {
  const bool is_labelled = given.has_tables || has_tables || has_cls_files_ || !trees_.empty();
  if (!given.labels_from_dirs && (is_labelled || (!by_folder && given.splits_from_dirs))) return {};
  return class_folders(by_folder ? folders_.data_folders(root) : std::vector{root});
}

/// Whether some options would pack everything correctly in one job. If not, only warnings can help.
bool LayoutAdvisor::fits_one_job(const DatasetRoot& root, const LayoutOptions& given) const {
  if (containers_.dominate() || sample_folder_ || !other_endings_.empty() ||
      label_files_.has_split_list() || splits_.needs_several_jobs(given)) {
    return false;
  }
  const auto is_held_out = [](const Subfolder& split) { return split.split > SplitKind::training; };
  return given.splits_from_column || has_split_folders(root.folder) ||
         std::ranges::none_of(folders_.splits_below(folders_.top()), is_held_out);
}

std::vector<Suggestion> LayoutAdvisor::suggest(const LayoutOptions& given) const {
  std::optional<DatasetRoot> root = find_root(given);
  if (!root || !fits_one_job(*root, given)) return {};
  const std::vector<Subfolder> splits = folders_.splits_below(root->folder);
  const bool by_folder = !given.splits_from_column && has_split_folders(root->folder);
  const std::optional<Suggestion> tables =
      given.has_tables ? std::nullopt : label_files_.suggest_tables(splits, given);
  // Other sources would leave those files behind, and with them the warning that they are unused.
  if (root->sources && !given.has_tables && label_files_.has_tables() && !tables) return {};

  std::vector<Suggestion> suggestions;
  if (root->sources) suggestions.push_back(*root->sources);
  // Options that are right only with the new sources are part of that suggestion.
  const auto add = [&](const std::string& options, const std::string& reason) {
    if (!root->sources) return suggestions.push_back({options, reason});
    suggestions[0].options += ' ' + options;
    suggestions[0].reason += fmt::format(". {} is suggested because {}", options, reason);
  };
  if (by_folder && !given.splits_from_dirs)
    add("--splits dirs", "the top-level folders are named like splits");
  if (const SplitKind kind = splits_.unnamed_split(given);
      kind != SplitKind::none && splits.empty()) {
    suggestions.push_back(
        {fmt::format("--split {}", usual_split_name(kind)), "the source is named like this split"});
  }
  const std::vector<std::string> classes =
      likely_classes(root->folder, by_folder, tables.has_value(), given);
  if (!classes.empty() && !given.labels_from_dirs)
    add("--labels dirs", fmt::format("folders such as {} may be classes", classes[0]));
  const std::optional<Suggestion> class_list = given.labels_from_dirs && classes.empty()
                                                   ? std::nullopt
                                                   : label_files_.suggest_classes(classes);
  if (!class_list && !given.has_classes && !given.orders_naturally &&
      find_misnumbered_class(classes))
    add("--class-order natural",
        "the class folders are numbered, and this option keeps their numeric order");
  if (!compounds_.empty()) {
    suggestions.insert(suggestions.begin(),
                       {"--compound " + joined(compounds_, ","),
                        "files with these endings seem to belong to other files"});
  }
  if (tables) suggestions.push_back(*tables);
  if (class_list) suggestions.push_back(*class_list);
  return suggestions;
}

}  // namespace shard
