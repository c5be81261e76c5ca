// What the name of a source file means. These lists decide what is stored, so they are closed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

struct SplitName {
  std::string_view stem;  ///< The path without its extension.
  std::string field;
};

/// Splits at the last dot, but for compounds such as `nii.gz` and the user's own. A name whose end
/// could not serve as a field (`Dr. No`, `.profile`) has no extension, and gets the field `bin`.
SplitName split_name(std::string_view path, std::span<const std::string> own_compounds = {});

/// A field as the user typed it, as it is stored: `.JPEG` gives `jpg`. Nothing if it cannot be one.
std::optional<std::string> as_field(std::string_view typed);

/// The field of a file in a tree that is named `name`. That keeps the file's extension, by which
/// readers decode, unless it ends in such an extension itself.
std::string field_in_tree(std::string_view name, std::string_view own_field);

/// 0 for most fields, and more for those that usually hold labels.
unsigned content_rank(std::string_view field);

/// The members that make a sample a copy of another: labels count only where there is nothing else,
/// a class or a name never does, and nor does emptiness.
template <class Member>
std::vector<const Member*> content_of(const std::vector<Member>& members) {
  std::vector<const Member*> content;
  unsigned best = content_rank("json");
  bool is_empty = true;
  for (const Member& member : members) best = std::min(best, content_rank(member.field));
  for (const Member& member : members) {
    if (content_rank(member.field) != best) continue;
    content.push_back(&member);
    is_empty = is_empty && member.size == 0;
  }
  if (is_empty) content.clear();
  return content;
}

/// `a/b` for `a/b.tar.gz`. Nothing unless the name is an archive's.
std::optional<std::string_view> archive_stem(std::string_view path);

/// `metadata.csv` or `metadata.jsonl`.
bool is_metadata_name(std::string_view name);

/// Files and folders that desktops and tools leave behind.
bool is_junk(std::string_view name);
/// Whether any name in a path is.
bool has_junk(std::string_view path);

}  // namespace shard
