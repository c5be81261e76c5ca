// Groups the drawn names by what is left without each part, and counts the groups that are alike.
#include "source/samples/layout/name_variants.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "formats/common/text.h"
#include "source/samples/layout/folder_tree.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_drawn_files = 512;
constexpr std::size_t max_files_per_number = 128;
constexpr std::size_t min_groups = 3;

/// The paths of a group's files, by their endings.
using Variants = std::map<std::string, std::string>;
/// By what precedes and what follows the part that differs.
using Groups = std::map<std::pair<std::string_view, std::string_view>, Variants>;

std::string_view folder_prefix(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// The last of the longest runs of digits.
std::string_view main_number(std::string_view name) {
  std::string_view longest;
  std::size_t digits = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    digits = is_ascii_digit(name[i]) ? digits + 1 : 0;
    if (digits >= longest.size()) longest = name.substr(i + 1 - digits, digits);
  }
  return longest;
}

void add_to_groups(std::string_view stem, const std::string& field, Groups& groups) {
  const std::size_t first = folder_prefix(stem).size();
  for (std::size_t begin = first; begin < stem.size();) {
    const std::size_t end = std::min(stem.find_first_of("_-. ", begin), stem.size());
    const bool is_whole_name = begin == first && end == stem.size();
    if (end > begin && !is_whole_name && !is_ascii_digit(stem[begin])) {
      groups[{stem.substr(0, begin), stem.substr(end)}].emplace(
          std::string(stem.substr(begin, end - begin)) + '.' + field,
          std::string(stem) + '.' + field);
    }
    begin = end + 1;
  }
}

/// Not `take1` and `take2`, which count, nor `train` and `val`. Many words that come before a
/// number are rather classes or speakers.
bool may_be_one_sample(const Variants& variants, bool ends_name) {
  if (variants.size() < 2 || variants.size() > (ends_name ? 12U : 4U)) return false;
  std::set<std::vector<std::string>> words;
  std::size_t splits = 0;
  for (const auto& [ending, path] : variants) {
    const std::string part = ending.substr(0, ending.find('.'));
    words.insert(words_of(part));
    splits += is_split_name(part) ? 1U : 0U;
  }
  return words.size() > 1 && splits < 2;
}

}  // namespace

void NameVariants::add(std::string_view stem, std::string_view field) {
  const std::string_view folder = folder_prefix(stem);
  const std::uint64_t key = hash64(folder) ^ hash64(main_number(stem.substr(folder.size())));
  if (key > last_key_) return;
  std::vector<DrawnFile>& files = drawn_[key];
  if (files.size() == max_files_per_number) return;
  files.push_back({std::string(stem), std::string(field)});
  if (++count_ <= max_drawn_files) return;
  count_ -= drawn_.rbegin()->second.size();
  drawn_.erase(std::prev(drawn_.end()));
  last_key_ = drawn_.rbegin()->first;
}

std::optional<VariantGroup> NameVariants::find() const {
  Groups groups;
  std::map<std::string_view, std::size_t> files_by_folder;
  for (const auto& [key, files] : drawn_) {
    for (const DrawnFile& file : files) add_to_groups(file.stem, file.field, groups);
    files_by_folder[folder_prefix(files[0].stem)] += files.size();
  }
  struct AlikeGroups {
    VariantGroup first;
    std::size_t count = 0;
    std::set<std::string_view> folders;
  };
  std::map<std::vector<std::string>, AlikeGroups> by_endings;
  for (const auto& [rest, variants] : groups) {
    if (!may_be_one_sample(variants, rest.second.empty())) continue;
    VariantGroup group;
    for (const auto& [ending, path] : variants) {
      group.endings.push_back(ending);
      group.paths.push_back(path);
    }
    AlikeGroups& alike = by_endings[group.endings];
    if (alike.count++ == 0) alike.first = std::move(group);
    alike.folders.insert(folder_prefix(rest.first));
  }
  for (const auto& [endings, alike] : by_endings) {
    std::size_t neighbours = 0;
    for (const std::string_view folder : alike.folders) neighbours += files_by_folder[folder];
    const std::size_t grouped = alike.count * endings.size();
    if (alike.count >= min_groups && 2 * grouped > neighbours && 8 * grouped >= count_)
      return alike.first;
  }
  return std::nullopt;
}

}  // namespace shard
