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

bool is_image_field(std::string_view field);
/// A sample's own picture, as `jpg` is and `mask.png` is not.
bool is_main_image_field(std::string_view field);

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
bool is_litter(std::string_view name);
/// Whether any name in a path is.
bool has_litter(std::string_view path);

/// `train`, `val`, `test` and their usual variants, in any letter case and with any number.
bool is_split_name(std::string_view name);
/// Those of them that are not for training.
bool is_held_out_split(std::string_view name);

enum class SplitKind : std::uint8_t { none, training, validation, test };

SplitKind split_kind(std::string_view name);
/// Of the last word in `text` that names one, as in `instances_val2017.json` or `a/train/b`.
SplitKind split_mentioned_in(std::string_view text);
/// Whether `name` can be part of a shard's file name, for every reader and every shell.
bool is_valid_split(std::string_view name);
/// `val` or `test` if a shard's name says so, or else its folder's; and otherwise `train`.
std::string split_named_by(const std::filesystem::path& shard);

}  // namespace shard
