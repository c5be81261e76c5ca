#include "pack/folder_roles.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/words.h"
#include "pack/options.h"
#include "source/names.h"

namespace shard {
namespace {

/// Removes the first folder from `path` and returns it.
std::optional<std::string_view> take_folder(std::string_view& path) {
  const std::size_t slash = path.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view folder = path.substr(0, slash);
  path.remove_prefix(slash + 1);
  return folder;
}

}  // namespace

FolderRoles::FolderRoles(const PackOptions& options) : options_(options) {
  if (!options.splits_from_dirs) splits_.push_back(options.split);
}

void FolderRoles::add_folder(std::string_view path) {
  if (!options_.labels_from_dirs || (options_.splits_from_dirs && !take_folder(path))) return;
  if (path.find('/') == std::string_view::npos) find_class(path);
}

FolderRoles::Placement FolderRoles::place(std::string_view stem) {
  Placement placement;
  if (options_.splits_from_dirs) {
    const auto folder = take_folder(stem);
    if (!folder) {
      return {.misplaced = Skip{.reason = "no_split", .message = "it is in no split's folder"}};
    }
    placement.split = split_number(*folder);
  }
  if (options_.labels_from_dirs) {
    const auto folder = take_folder(stem);
    if (!folder) {
      return {.misplaced = Skip{.reason = "no_class",
                                .message = "it is in no class's folder, as --labels dirs needs"}};
    }
    Class& found = find_class(*folder);
    found.has_files = true;
    placement.class_ticket = found.ticket;
  }
  return placement;
}

std::uint8_t FolderRoles::split_number(std::string_view name) {
  auto found = std::ranges::find(splits_, name);
  if (found == splits_.end()) {
    if (!is_valid_split(name) || splits_.size() == max_splits) {
      throw Error(ErrorKind::usage, {.path = std::string(name)},
                  fmt::format("--splits dirs takes up to {} folders named with letters, digits, "
                              "'-' and '_'; rename this one, or leave the option out",
                              max_splits));
    }
    found = splits_.emplace(found, name);
  }
  return static_cast<std::uint8_t>(found - splits_.begin());
}

FolderRoles::Class& FolderRoles::find_class(std::string_view name) {
  if (const auto found = classes_.find(name); found != classes_.end()) return found->second;
  return classes_.emplace(name, Class{static_cast<std::uint32_t>(classes_.size())}).first->second;
}

std::vector<std::string> FolderRoles::finish_classes(FindingLog& findings) {
  std::vector<std::string> names;
  std::vector<std::string> like_splits;
  std::vector<std::string> empty;
  labels_.resize(classes_.size());
  for (const auto& [name, found] : classes_) {
    labels_[found.ticket] = static_cast<std::uint32_t>(names.size());
    names.push_back(name);
    if (is_split_name(name)) like_splits.push_back(name);
    if (!found.has_files) empty.push_back(name);
  }
  // One such name among other classes is taken at its word: a train is also a vehicle.
  if (!like_splits.empty() && (like_splits.size() > 1 || names.size() == 1)) {
    throw Error(ErrorKind::usage, {},
                fmt::format("--labels dirs would make classes of what look like splits: {}. Add "
                            "--splits dirs, or name one of those folders as the source",
                            listed(like_splits)));
  }
  if (!empty.empty()) {
    findings.add(Severity::warning, "empty_class", {},
                 fmt::format("class folders without files still take a number: {}; remove them if "
                             "they are not classes",
                             listed(empty)));
  }
  return names;
}

}  // namespace shard
