#include "source/names.h"

#include <array>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/webdataset/names.h"

namespace shard {
namespace {

using Name = std::string_view;

constexpr auto compounds =
    std::to_array<Name>({"nii.gz", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "json.gz", "jsonl.gz",
                         "txt.gz", "csv.gz", "npy.gz", "pdb.gz", "cif.gz"});

constexpr auto litter =
    std::to_array<Name>({".ds_store", "__macosx", "thumbs.db", "desktop.ini", ".git", ".gitignore",
                         ".gitattributes", ".gitkeep", ".ipynb_checkpoints", "lost+found"});

constexpr auto archive_endings = std::to_array<Name>(
    {".tar", ".zip", ".7z", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".tar.gz", ".tar.bz2",
     ".tar.xz", ".tar.zst", ".tar.zstd", ".tar.lz4", ".tar.lz", ".tar.lzma", ".tar.z"});

/// Besides images: what webdataset decodes by.
constexpr auto decoded_extensions =
    std::to_array<Name>({"txt", "text", "json", "cls", "npy", "npz"});

bool ends_in(Name text, Name lower_case_ending) {
  return text.size() >= lower_case_ending.size() &&
         std::equal(lower_case_ending.rbegin(), lower_case_ending.rend(), text.rbegin(),
                    [](char wanted, char c) { return wanted == ascii_lower(c); });
}

/// A leading underscore is out: readers keep such fields, as `__key__`, for themselves.
bool can_be_field(Name extension) {
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '_' || c == '-' || c == '+'; };
  return !extension.empty() && extension.size() <= wds::max_field_bytes && extension[0] != '_' &&
         std::ranges::all_of(extension, fits);
}

/// `val` for `Val2017`. Other endings stay, since `test_tube` and `train_station` are classes.
std::string split_word(Name name) {
  return ascii_lower(name.substr(0, name.find_last_not_of("0123456789_-") + 1));
}

}  // namespace

SplitName split_name(std::string_view path, std::span<const std::string> own_compounds) {
  const Name name = base_name(path);
  for (const std::string& compound : own_compounds) {
    if (name.size() > compound.size() + 1 && ends_in(name, compound) &&
        name[name.size() - compound.size() - 1] == '.') {
      return {path.substr(0, path.size() - compound.size() - 1), compound};
    }
  }
  const std::size_t dot = name.rfind('.');
  if (dot == Name::npos || dot == 0 || !can_be_field(name.substr(dot + 1))) return {path, "bin"};

  std::string field = ascii_lower(name.substr(dot + 1));
  if (const std::size_t inner = name.rfind('.', dot - 1); inner != Name::npos && inner > 0) {
    std::string compound = ascii_lower(name.substr(inner + 1));
    if (is_one_of(compound, compounds)) field = std::move(compound);
  }
  const Name stem = path.substr(0, path.size() - field.size() - 1);
  return {stem, field == "jpeg" ? "jpg" : std::move(field)};
}

bool is_image_field(std::string_view field) { return format_of_field(field).has_value(); }

bool is_main_image_field(std::string_view field) {
  return field.find('.') == Name::npos && is_image_field(field);
}

unsigned content_rank(std::string_view field) {
  const std::string_view extension = extension_of(field);
  if (is_one_of(extension, std::array{"cls", "id", "key", "url"})) return 3;
  const bool is_mask =
      is_one_of(field.substr(0, field.find('.')), std::array{"mask", "masks", "seg"});
  if (is_mask || extension == "json" || extension == "xml") return 2;
  return extension == "txt" ? 1 : 0;
}

std::optional<std::string> as_field(std::string_view typed) {
  const std::string field = ascii_lower(typed.substr(typed.starts_with('.') ? 1 : 0));
  for (Name rest = field;; rest.remove_prefix(rest.find('.') + 1)) {
    if (!can_be_field(rest.substr(0, rest.find('.'))) || field.size() > wds::max_field_bytes)
      return std::nullopt;
    if (rest.find('.') == Name::npos) return field == "jpeg" ? "jpg" : field;
  }
}

std::string field_in_tree(std::string_view name, std::string_view own_field) {
  const Name extension = extension_of(name);
  if (extension == own_field || is_image_field(extension) ||
      is_one_of(extension, decoded_extensions)) {
    return std::string(name);
  }
  return std::string(name).append(1, '.').append(own_field);
}

std::optional<std::string_view> archive_stem(std::string_view path) {
  for (const Name ending : archive_endings) {
    if (ends_in(path, ending) && base_name(path).size() > ending.size())
      return path.substr(0, path.size() - ending.size());
  }
  return std::nullopt;
}

bool is_metadata_name(std::string_view name) {
  return std::ranges::any_of(
      std::array<Name, 2>{"metadata.csv", "metadata.jsonl"},
      [&](Name wanted) { return name.size() == wanted.size() && ends_in(name, wanted); });
}

bool has_litter(std::string_view path) {
  for (;; path.remove_prefix(path.find('/') + 1)) {
    if (is_litter(path.substr(0, path.find('/')))) return true;
    if (path.find('/') == Name::npos) return false;
  }
}

bool is_litter(std::string_view name) {
  return name.starts_with("._") || is_one_of(ascii_lower(name), litter);
}

SplitKind split_kind(std::string_view name) {
  const std::string word = split_word(name);
  if (is_one_of(word, std::array{"train", "training"})) return SplitKind::training;
  if (is_one_of(word, std::array{"val", "valid", "validation", "dev"}))
    return SplitKind::validation;
  return is_one_of(word, std::array{"test", "testing", "eval", "evaluation"}) ? SplitKind::test
                                                                              : SplitKind::none;
}

SplitKind split_mentioned_in(std::string_view text) {
  SplitKind last = SplitKind::none;
  while (!text.empty()) {
    const Name word = text.substr(0, text.find_first_of("/_-. "));
    if (const SplitKind kind = split_kind(word); kind != SplitKind::none) last = kind;
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return last;
}

bool is_valid_split(std::string_view name) {
  constexpr std::size_t max_split_bytes = 64;
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= max_split_bytes && is_ascii_alnum(name[0]) &&
         std::ranges::all_of(name, fits);
}

std::string split_named_by(const std::filesystem::path& shard) {
  SplitKind kind = split_mentioned_in(shard.filename().native());
  if (kind == SplitKind::none) kind = split_kind(shard.parent_path().filename().native());
  return kind == SplitKind::validation ? "val" : kind == SplitKind::test ? "test" : "train";
}

bool is_held_out_split(std::string_view name) { return split_kind(name) > SplitKind::training; }

bool is_split_name(std::string_view name) { return split_kind(name) != SplitKind::none; }

}  // namespace shard
