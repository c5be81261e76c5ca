// Implements PairingAdvice, which accounts for every folder that its sources leave out.
#include "source/samples/layout/pairing_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

/// For a tree that is paired with another of the same kind of file.
std::string field_for(std::string_view tree) {
  if (std::string word = map_word(tree); !word.empty()) return word;
  if (is_annotation_tree(tree)) return "mask";
  const std::string side = side_word(tree);
  return side.empty() ? "other" : side;
}

/// The folder's own name, if only that tells its files from other annotations of their type, as
/// with `detections` and `truth`. Otherwise empty.
std::string own_field_name(const Subfolder& tree, const ParallelTrees& trees) {
  const auto is_rival = [&](const Subfolder& other) {
    return other.stats->field == tree.stats->field && base_name(other.path) != base_name(tree.path);
  };
  if (tree.stats->with_media > 0 || tree.stats->field == trees.media.stats->field ||
      std::ranges::none_of(trees.annotations, is_rival)) {
    return "";
  }
  std::string name(base_name(tree.path));
  std::ranges::replace_if(name, [](char c) { return !is_ascii_alnum(c); }, '_');
  return as_field(name).value_or("");
}

/// The name for --field. Empty if the tree's files can keep their field, which is then `taken`.
std::string field_name(const Subfolder& tree, const ParallelTrees& trees,
                       std::set<std::string>& taken) {
  if (std::string name = own_field_name(tree, trees); !name.empty()) return name;
  if (tree.stats->with_media == 0 && taken.insert(tree.stats->field).second) return "";
  return field_for(base_name(tree.path));
}

/// Whether these are parts of one split that can share a job, as the folders of several sites are.
bool can_be_overlaid(std::span<const ParallelTrees> sets) {
  constexpr std::size_t max_sets = 16;
  if (sets.size() > max_sets) return false;
  return std::ranges::all_of(sets, [&](const ParallelTrees& trees) {
    const auto clashes = [&](const ParallelTrees& other) {
      return &other != &trees && other.media.stats->shares_stems_with(*trees.media.stats);
    };
    return !trees.may_be_classes && base_name(trees.media.path) == base_name(sets[0].media.path) &&
           split_mention(trees.media.path).kind == split_mention(sets[0].media.path).kind &&
           std::ranges::none_of(sets, clashes);
  });
}

/// `pass --compound mask.png`, with the fields that these names would be.
std::string compound_advice(const std::vector<std::string>& names) {
  std::vector<std::string> fields;
  for (const std::string& name : names) {
    const std::optional<std::string> field = as_field(name);
    if (!field) return "pass the new endings to --compound";
    if (std::ranges::count(fields, *field) == 0) fields.push_back(*field);
  }
  return "pass --compound " + joined(fields, ",");
}

}  // namespace

Path PairingAdvice::locate(const Subfolder& folder) const {
  const Source& source = sources_[folder.stats->source];
  return folder.path.empty() ? Path(source.root()) : source.locate(folder.path);
}

std::string PairingAdvice::typed(const Subfolder& folder) const {
  return shell_word(locate(folder).native());
}

std::optional<std::string> PairingAdvice::as_sources(std::span<const ParallelTrees> sets) const {
  std::vector<std::string> paths;
  std::string fields;
  std::map<std::string_view, std::string> names;  // by the name of the tree
  std::set<std::string> taken;
  for (const ParallelTrees& trees : sets) {
    if (!trees.share_stems()) return std::nullopt;
    paths.push_back(typed(trees.media));
    std::set<std::string> own_fields{trees.media.stats->field};
    for (const Subfolder& tree : trees.annotations) {
      const bool is_inside = Path(tree.path).parent_path() == trees.media.path;
      if (is_inside || file_type(locate(tree)) != FileType::folder) return std::nullopt;
      paths.push_back(typed(tree));
      const std::string word = field_name(tree, trees, own_fields);
      if (word.empty()) continue;
      const auto [entry, is_new] = names.try_emplace(base_name(tree.path), word);
      if (is_new && !taken.insert(word).second) entry->second += std::to_string(names.size());
      fields += fmt::format(" --field {}={}", typed(tree), entry->second);
    }
  }
  return joined(paths, " ") + fields;
}

std::string PairingAdvice::left_out(const std::vector<Subfolder>& kept) const {
  const LeftBehind left = folders_.left_behind(kept);
  std::vector<std::string> names;
  names.reserve(left.folders.size() + left.own_files.size());
  for (const Subfolder& folder : left.folders) names.push_back(typed(folder));
  for (const Subfolder& folder : left.own_files)
    names.push_back("the files directly in " + typed(folder));
  return names.empty() ? "" : ". This leaves out " + listed(names);
}

std::string PairingAdvice::way_to_pair(std::span<const ParallelTrees> sets, bool has_splits) const {
  const bool has_several = sets.size() > 1;
  if (!can_be_overlaid(sets) || !as_sources(sets)) sets = sets.first(1);
  const ParallelTrees& trees = sets[0];
  const std::optional<std::string> sources = as_sources(sets);
  if (!trees.share_stems()) {
    return "To pair them, give each file the same base name as its image, and use the folders that "
           "contain the files as the sources. To ignore them, leave them out with --exclude";
  }
  if (!sources) {
    return fmt::format("To pair them, {}, and then pass each folder as a separate source",
                       file_type(locate(trees.annotations[0])) == FileType::folder
                           ? "move this folder out of the other one"
                           : "extract the archive");
  }
  std::string remedy = "To pair them, use these sources and options: " + *sources;
  if (has_splits) {
    remedy += " --splits dirs";
  } else if (const SplitKind kind = split_mention(trees.media.path).kind; kind != SplitKind::none) {
    remedy += fmt::format(" --split {}. Pack each split separately", usual_split_name(kind));
  } else if (has_several && sets.size() == 1) {
    remedy += ". Pack each other set of folders separately";
  }
  std::vector<Subfolder> kept;
  for (const ParallelTrees& set : sets) std::ranges::move(set.all(), std::back_inserter(kept));
  return remedy + left_out(kept);
}

void PairingAdvice::warn_of_trees(std::span<const ParallelTrees> sets, bool has_splits,
                                  FindingLog& findings) const {
  const ParallelTrees& trees = sets[0];
  findings.add(Severity::warning, "unpaired_files", {.path = locate(trees.annotations[0])},
               fmt::format("the files in this folder seem to belong to the files in {}, but they "
                           "are not paired. {}{}",
                           typed(trees.media), way_to_pair(sets, has_splits),
                           trees.may_be_classes ? ". If the folders are classes instead, pack the "
                                                  "folder above them with --labels dirs"
                                                : ""));
}

void PairingAdvice::warn_of_sample_folder(const Subfolder& folder, FindingLog& findings) const {
  std::vector<std::string> others = folder.stats->own_names;
  const auto main = std::ranges::max_element(others, {}, [](const std::string& name) {
    return std::tuple(is_media_field(split_name(name).field), !is_derived_name(name),
                      is_media_tree(name));
  });
  const std::string stem(split_name(*main).stem);
  others.erase(main);
  findings.add(Severity::warning, "unpaired_files", {.path = locate(folder)},
               fmt::format("this folder and the folders next to it seem to contain one sample "
                           "each, but their files ({}) are not paired. In each folder, give all "
                           "files the base name {} (for example, rename {} to {}.{}). Then {}{}",
                           listed(folder.stats->own_names), stem, others[0], stem, others[0],
                           compound_advice(others),
                           std::ranges::any_of(folder.stats->own_names, is_derived_name)
                               ? ""
                               : ". If the folders are classes instead, pass --labels dirs"));
}

void PairingAdvice::warn_of_variants(const VariantGroup& group,
                                     const std::vector<std::string>& required,
                                     FindingLog& findings) {
  const std::string field = split_name(base_name(group.paths[0])).field;
  const bool has_one_field = std::ranges::all_of(
      group.paths, [&](const std::string& path) { return path.ends_with('.' + field); });
  if (has_one_field && std::ranges::count(required, field) > 0) return;
  std::vector<std::string> renamed;
  std::vector<std::string> compounds;
  for (const std::string& ending : group.endings) {
    renamed.push_back("a." + ending);
    if (ending.find('.') != std::string::npos) compounds.push_back(ending);
  }
  const std::string remedy =
      group.spans_folders ? "give them the same base name and pass each folder as a source. "
                            "Add --field FOLDER=NAME for every folder except the first. If "
                            "the folders are classes, pass --labels dirs"
                          : fmt::format(
                                "rename them to follow the pattern {}, and {}. For names that "
                                "differ only in their endings, --suffix works too. If the names "
                                "contain the classes, give the labels with --table",
                                listed(renamed), compound_advice(compounds));
  findings.add(
      Severity::warning, "unpaired_files", {},
      fmt::format("many files have matching names, such as {}, but each file becomes a separate "
                  "sample. If they belong together, {}{}",
                  listed(group.paths), remedy,
                  has_one_field ? ". If they are separate samples, pass --require " + field : ""));
}

void PairingAdvice::warn_of_endings(const std::vector<std::string>& compounds,
                                    const std::vector<std::string>& others,
                                    FindingLog& findings) const {
  const auto report = [&](const std::vector<std::string>& endings, const std::string& remedy) {
    findings.add(Severity::warning, "unpaired_files", {},
                 fmt::format("files whose names end in {} seem to belong to other files, but they "
                             "are not paired. To pair them, {}",
                             listed(endings), remedy));
  };
  if (!compounds.empty()) report(compounds, compound_advice(compounds));
  if (others.empty()) return;
  std::vector<std::string> options;
  options.reserve(others.size());
  for (const std::string& ending : others) {
    const std::string suffix = ending.substr(0, ending.find('.', 1));
    const std::string field = as_field(suffix.substr(1)).value_or("other");
    options.push_back("--suffix=" + shell_word(fmt::format("{}={}", suffix, field)));
  }
  report(others,
         fmt::format("pass {}. If the names of their images have a suffix too, add a "
                     "--suffix for it. To ignore these files, leave them out with --exclude",
                     joined(options, " ")));
}

}  // namespace shard
