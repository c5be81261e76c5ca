// Compares the drawn files that have the same numbers, and counts how often each difference recurs.
#include "source/samples/layout/name_variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "formats/common/text.h"
#include "source/samples/layout/folder_tree.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_drawn_files = 512;
constexpr std::size_t max_files_per_number = 64;

using Tokens = std::vector<std::string_view>;

/// Not `1st`, `3D` or `8bit`, which are words.
bool is_number(std::string_view token) {
  return is_ascii_digit(token[0]) && (token.size() == 1 || is_ascii_digit(token[1]));
}

std::size_t token_bytes(std::string_view name) {
  const bool is_numeric = is_number(name);
  std::size_t digits = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (!is_ascii_digit(c) && (is_numeric || digits > 2 || (is_ascii(c) && !is_ascii_alnum(c))))
      return i;
    digits = is_ascii_digit(c) ? digits + 1 : 0;
  }
  return name.size();
}

/// Splits at punctuation and after a number: `SC0001x2_a` gives `SC0001`, `x2` and `a`.
template <typename Visit>
void for_each_token(std::string_view name, Visit visit) {
  while (!name.empty()) {
    const std::size_t bytes = token_bytes(name);
    if (bytes > 0) visit(name.substr(0, bytes));
    name.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
}

/// A number, or a word with a long one such as `img0042`. `source1` and `B04` may be roles.
bool is_identifier(std::string_view token) {
  return is_number(token) || std::ranges::count_if(token, is_ascii_digit) > 2;
}

/// Satellite images come with a file for each band, and there `B04` does not just count.
bool may_hold_band(std::string_view field) {
  return is_one_of(field, std::array{"tif", "tiff", "jp2"});
}

struct ParsedFile {
  ParsedFile(std::string_view path, std::string_view own_field) : stem(path), field(own_field) {
    for_each_token(stem.substr(folder.size()), [&](auto token) { name.push_back(token); });
    for (std::string_view rest = folder; !rest.empty(); rest.remove_prefix(rest.find('/') + 1))
      folders.push_back(rest.substr(0, rest.find('/')));
  }

  [[nodiscard]] std::string path() const { return std::string(stem) + '.' + std::string(field); }

  std::string_view stem;
  std::string_view field;
  std::string_view folder = folders_of(stem);
  Tokens name;
  Tokens folders;
};

Tokens without(Tokens tokens, const Tokens& others) {
  for (const std::string_view other : others) {
    if (const auto found = std::ranges::find(tokens, other); found != tokens.end())
      tokens.erase(found);
  }
  return tokens;
}

std::string as_name(const Tokens& tokens) { return fmt::format("{}", fmt::join(tokens, "_")); }

/// The parts of one path that the other path does not have.
struct Role {
  Role(const ParsedFile& file, const ParsedFile& other)
      : name(without(file.name, other.name)),
        folders(without(file.folders, other.folders)),
        field(file.field) {}

  [[nodiscard]] bool has(bool (*holds)(std::string_view)) const {
    return std::ranges::any_of(name, holds) || std::ranges::any_of(folders, holds);
  }
  /// Without numbers, which only count, and without what repeats the folder, as in `cats/cat_1`.
  [[nodiscard]] std::vector<std::string> own_words() const {
    std::vector<std::string> words;
    for (const std::string_view token : name) {
      for (const std::string& word : words_of(token)) {
        const auto repeats = [&](std::string_view folder) { return mentions(folder, {word}); };
        if (std::ranges::any_of(folders, repeats)) continue;
        const bool is_band = may_hold_band(field) && (word == "b" || word == "band");
        words.push_back(is_band ? std::string(token) : word);
      }
    }
    return words;
  }
  bool operator<(const Role& other) const {
    return std::tie(name, folders, field) < std::tie(other.name, other.folders, other.field);
  }

  Tokens name;
  Tokens folders;
  std::string_view field;
};

using Difference = std::pair<Role, Role>;

/// How often this difference must recur to show roles. Nothing if it never does.
std::optional<std::size_t> pairs_needed(const ParsedFile& file, const Difference& difference) {
  const auto& [first, second] = difference;
  const auto split_of = [](const Role& role) {
    return split_mention(as_name(role.folders) + '_' + as_name(role.name)).kind;
  };
  if (first.name.size() == file.name.size() || std::ranges::any_of(first.name, is_number) ||
      std::ranges::any_of(second.name, is_number)) {
    return std::nullopt;
  }
  const bool has_other_words = first.own_words() != second.own_words();
  // Not `mask/1.jpg` and `nomask/1.jpg`, which differ in nothing else.
  const bool names_role = first.has(is_derived_name) != second.has(is_derived_name) &&
                          (first.name != second.name || first.field != second.field);
  // Classes and video clips often count their files alike, but seldom share two numbers.
  const bool is_specific = std::ranges::count_if(without(file.name, first.name), is_identifier) > 1;
  const bool has_other_folder =
      words_of(as_name(first.folders)) != words_of(as_name(second.folders));
  if (!has_other_words && !names_role && !(is_specific && has_other_folder)) return std::nullopt;
  if (split_of(first) != split_of(second) && split_of(first) != SplitKind::none &&
      split_of(second) != SplitKind::none) {
    return std::nullopt;
  }
  return names_role || is_specific ? 2 : 3;
}

struct Pairs {
  std::size_t needed = 0;
  std::vector<std::pair<const ParsedFile*, const ParsedFile*>> files;
};

void add_pairs(std::span<const ParsedFile> files, std::map<Difference, Pairs>& by_difference) {
  for (const ParsedFile& first : files) {
    for (const ParsedFile& second : std::span(&first + 1, files.data() + files.size())) {
      const Difference difference{{first, second}, {second, first}};
      if (const std::optional<std::size_t> needed = pairs_needed(first, difference)) {
        Pairs& pairs = by_difference[difference];
        pairs.needed = *needed;
        pairs.files.emplace_back(&first, &second);
      }
    }
  }
}

/// Nothing if there are too many: many words before a number are rather classes or speakers.
std::optional<VariantGroup> as_group(const std::set<const ParsedFile*>& files) {
  const ParsedFile& first = **files.begin();
  Tokens shared = first.name;
  VariantGroup group;
  bool differ_at_end = false;
  for (const ParsedFile* file : files) {
    shared = without(shared, without(shared, file->name));
    group.spans_folders = group.spans_folders || file->folder != first.folder;
    differ_at_end = differ_at_end || file->name.back() != first.name.back();
  }
  if (files.size() >
      (differ_at_end || group.spans_folders || may_hold_band(first.field) ? 16U : 4U))
    return std::nullopt;
  for (const ParsedFile* file : files) {
    const std::string words = as_name(without(file->name, shared));
    group.paths.push_back(file->path());
    group.endings.push_back(words + (words.empty() ? "" : ".") + std::string(file->field));
  }
  return group;
}

}  // namespace

void NameVariants::add(std::string_view stem, std::string_view field) {
  std::uint64_t key = 0;
  for_each_token(stem.substr(folders_of(stem).size()), [&](std::string_view token) {
    if (is_identifier(token)) key = 31 * key + hash64(token);
  });
  if (key > last_key_) return;
  std::vector<DrawnFile>& files = drawn_[key];
  if (files.size() == max_files_per_number) return;
  files.push_back({std::string(stem), std::string(field)});
  if (++count_ <= max_drawn_files) return;
  count_ -= drawn_.rbegin()->second.size();
  drawn_.erase(std::prev(drawn_.end()));
  last_key_ = drawn_.rbegin()->first;
}

bool NameVariants::has_name(bool (*holds)(std::string_view)) const {
  return std::ranges::any_of(drawn_, [&](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](const DrawnFile& file) {
      return holds(std::string(base_name(file.stem)) + '.' + file.field);
    });
  });
}

std::optional<VariantGroup> NameVariants::find() const {
  std::vector<ParsedFile> parsed;
  parsed.reserve(count_);  // pairs point into it
  std::map<Difference, Pairs> by_difference;
  for (const auto& [key, files] : drawn_) {
    for (const DrawnFile& file : files) parsed.emplace_back(file.stem, file.field);
    add_pairs(std::span(parsed).last(files.size()), by_difference);
  }
  std::size_t most = 0;
  for (const auto& [difference, pairs] : by_difference) {
    if (pairs.files.size() >= pairs.needed) most = std::max(most, pairs.files.size());
  }
  std::map<const ParsedFile*, std::set<const ParsedFile*>> groups;
  std::set<std::string_view> folders;
  for (const auto& [difference, pairs] : by_difference) {
    if (pairs.files.size() < pairs.needed || 2 * pairs.files.size() <= most) continue;
    for (const auto& [first, second] : pairs.files) {
      groups[first].insert({first, second});
      groups[second].insert({first, second});
      folders.insert({first->folder, second->folder});
    }
  }
  const auto neighbours = static_cast<std::size_t>(std::ranges::count_if(
      parsed, [&](const ParsedFile& file) { return folders.contains(file.folder); }));
  if (2 * groups.size() <= neighbours || 8 * groups.size() < count_) return std::nullopt;
  const auto by_name = [](const auto& group) { return group.first->stem; };
  return as_group(std::ranges::min_element(groups, {}, by_name)->second);
}

}  // namespace shard
