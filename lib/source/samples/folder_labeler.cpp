// Derives splits and classes from paths, and warns of class folders that look mistaken.
#include "source/samples/folder_labeler.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/samples/media_census.h"

namespace shard {
namespace {

/// Part of the format: another seed would move samples between splits.
constexpr std::uint64_t hold_out_seed = 0x76616C;

/// Removes the first folder from `path` and returns it.
std::optional<std::string_view> take_folder(std::string_view& path) {
  const std::size_t slash = path.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view folder = path.substr(0, slash);
  path.remove_prefix(slash + 1);
  return folder;
}

void warn_of_similar_classes(const std::vector<std::string>& classes, FindingLog& findings) {
  std::map<std::string, const std::string*> by_normal_name;
  for (const std::string& name : classes) {
    const auto [first, is_new] = by_normal_name.emplace(normalized_name(name), &name);
    if (is_new || first->first.empty()) continue;
    findings.add(Severity::warning, "similar_classes", {},
                 fmt::format("'{}' and '{}' became two different classes. If they are the same "
                             "class, give them the same name",
                             *first->second, name));
  }
}

}  // namespace

bool is_drawn_for_val(double share, std::string_view stem) {
  return static_cast<double>(hash64(stem, hold_out_seed) >> 11) * 0x1p-53 < share;
}

bool is_hidden_folder(std::string_view name) { return name.starts_with('.'); }

FolderLabeler::FolderLabeler(const Options& options, ClassList& classes)
    : options_(options), classes_(classes) {
  if (options.splits_from_dirs) return;
  splits_.push_back(options.split);
  if (options.val_share > 0) splits_.emplace_back(held_out_split);
}

void FolderLabeler::add_folder(std::string_view path) {
  if (!options_.labels_from_dirs || is_hidden_folder(path)) return;
  if (options_.splits_from_dirs && !take_folder(path)) return;
  if (path.find('/') == std::string_view::npos && !is_hidden_folder(path)) classes_.find(path);
}

std::optional<Skip> FolderLabeler::assign(Candidate& candidate) {
  std::string_view stem = candidate.stem;
  const auto split = options_.splits_from_dirs ? take_folder(stem)
                                               : std::optional<std::string_view>(options_.split);
  const auto is_hidden = [&](std::string_view folder) {
    return is_hidden_folder(folder) && media_of(candidate.sample.members) == SampleMedia::none;
  };
  if (!split || is_hidden(*split))
    return Skip{.reason = "no_split", .message = "this file is not inside a split folder"};
  candidate.split = split_number(hold_out(*split, stem));
  candidate.class_id.reset();
  if (!options_.labels_from_dirs) return std::nullopt;

  const auto folder = take_folder(stem);
  if (!folder) {
    return Skip{
        .reason = "no_class",
        .message =
            options_.splits_from_dirs
                ? message("this file is not in a folder SPLIT/CLASS/, which <splits dirs> with "
                          "<labels dirs> requires. If the top-level folders are classes, use "
                          "<split NAME> instead")
                : message("this file is not inside a class folder, which <labels dirs> requires")};
  }
  if (is_hidden(*folder) && !classes_.is_given()) {
    if (skipped_hidden_folder_.empty()) skipped_hidden_folder_ = *folder;
    return Skip{
        .reason = "no_class",
        .message = message(
            "this file is in a hidden folder, which is a class only if <classes> lists it")};
  }
  candidate.class_id = classes_.find(*folder);
  if (candidate.class_id) return std::nullopt;
  return Skip{
      .reason = "unknown_class",
      .message = message("this file is in the folder {}, which <classes> does not list", *folder)};
}

void FolderLabeler::assign_split(Candidate& candidate, std::string_view name) {
  require_usage(options_.val_share == 0 || split_kind(name) != SplitKind::validation,
                "<split_column> already gives the validation split {}. Do not pass <val>", name);
  require_usage(splits_.size() < max_splits || is_one_of(name, splits_),
                "<split_column> gives more than {} different splits. Choose another column",
                max_splits);
  candidate.split = split_number(hold_out(name, candidate.stem));
}

void FolderLabeler::require_usable_split(std::string_view name) const {
  require_usage(options_.val_share == 0 || split_mentioned_in(name) <= SplitKind::training ||
                    split_kind(name) == SplitKind::test,
                "the sources already have the held-out split {}. Do not pass <val>, or leave that "
                "split out with <exclude>",
                name);
}

void FolderLabeler::assign_layout_split(Candidate& candidate, std::string_view name) {
  require_usable_split(name);
  candidate.split = split_number(hold_out(name, candidate.stem));
}

/// Depends only on the stem below the split, so neither --seed nor other samples can move a sample.
std::string_view FolderLabeler::hold_out(std::string_view split, std::string_view stem) const {
  if (options_.val_share == 0) return split;
  if (options_.splits_from_dirs && split_kind(split) == SplitKind::validation) {
    throw_usage_error(std::string(split),
                      message("this folder is already a validation split. Do not pass <val>, or "
                              "leave the folder out with <exclude>"));
  }
  return !is_held_out_split(split) && is_drawn_for_val(options_.val_share, stem) ? held_out_split
                                                                                 : split;
}

std::uint8_t FolderLabeler::split_number(std::string_view name) {
  auto found = std::ranges::find(splits_, name);
  if (found == splits_.end()) {
    if (!is_valid_split(name) || splits_.size() == max_splits) {
      throw_usage_error(std::string(name),
                        message("this folder cannot be a split. <splits dirs> allows at most {} "
                                "folders, and their names may contain only letters, digits, '-' "
                                "and '_'. Rename the folder, or do not pass that option",
                                max_splits));
    }
    found = splits_.emplace(found, name);
  }
  return static_cast<std::uint8_t>(found - splits_.begin());
}

void FolderLabeler::check_classes(const std::vector<std::string>& names,
                                  const std::string& classes_file, FindingLog& findings) const {
  const std::vector<std::string>& empty = classes_.without_samples();
  if (classes_.is_given() && !classes_.is_open()) {
    if (empty.empty() || empty.size() == names.size())
      return;  // or the list only names numeric labels
    findings.add(Severity::warning, "empty_class", {.path = classes_file},
                 fmt::format("these listed classes have no samples, but still get a class number: "
                             "{}. If they are not real classes, remove them from the list",
                             listed(empty)));
    return;
  }
  warn_of_similar_classes(names, findings);
  if (!options_.labels_from_dirs) return;
  std::vector<std::string> like_splits;
  std::ranges::copy_if(names, std::back_inserter(like_splits), is_split_name);
  // One such name among other classes is accepted: a train is also a vehicle.
  if (!like_splits.empty() && (like_splits.size() > 1 || names.size() == 1)) {
    throw_usage_error(
        "",
        message(
            "<labels dirs> would turn these folders into classes, but they look like splits: {}. ",
            listed(like_splits)) +
            (options_.splits_from_dirs
                 ? message("Use the folder that contains them as the source. For an archive, pass "
                           "<strip 1>")
                 : message("Add <splits dirs>, or use one of these folders as the source")));
  }
  if (classes_.is_open()) return;
  if (!empty.empty()) {
    findings.add(Severity::warning, "empty_class", {},
                 fmt::format("these class folders have no samples, but still get a class number: "
                             "{}. If they are not real classes, remove the folders",
                             listed(empty)));
  }
  if (names.size() == 1) {
    findings.add(Severity::warning, "one_class", {},
                 fmt::format("all samples have the same class, {}. If the real classes are inside "
                             "that folder, use it as the source. For an archive, pass --strip 1",
                             names[0]));
  }
}

}  // namespace shard
