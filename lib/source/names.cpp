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

constexpr auto held_out_splits = std::to_array<Name>(
    {"val", "valid", "validation", "dev", "test", "testing", "eval", "evaluation"});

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

SplitName split_name(std::string_view path) {
  const Name name = base_name(path);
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

bool is_litter(std::string_view name) {
  return name.starts_with("._") || is_one_of(ascii_lower(name), litter);
}

bool is_held_out_split(std::string_view name) {
  return is_one_of(split_word(name), held_out_splits);
}

bool is_split_name(std::string_view name) {
  return is_one_of(split_word(name), std::array{"train", "training"}) || is_held_out_split(name);
}

}  // namespace shard
