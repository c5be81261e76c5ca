#include "source/files/file_names.h"

#include <array>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/media/kind.h"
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
  if (extension == own_field || is_media_field(extension) ||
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

bool has_junk(std::string_view path) {
  for (;; path.remove_prefix(path.find('/') + 1)) {
    if (is_junk(path.substr(0, path.find('/')))) return true;
    if (path.find('/') == Name::npos) return false;
  }
}

bool is_junk(std::string_view name) {
  return name.starts_with("._") || is_one_of(ascii_lower(name), litter);
}

}  // namespace shard
