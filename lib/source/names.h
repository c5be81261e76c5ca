// What the name of a source file means. These lists decide what is stored, so they are closed.
#pragma once

#include <string>
#include <string_view>

namespace shard {

struct SplitName {
  std::string_view stem;  ///< The path without its extension.
  std::string field;
};

/// Splits at the last dot, but for compounds such as `nii.gz`. A name whose end could not serve as
/// a field (`Dr. No`, `.profile`) has no extension, and gets the field `bin`.
SplitName split_name(std::string_view path);

bool is_image_field(std::string_view field);

/// Files and folders that desktops and tools leave behind.
bool is_litter(std::string_view name);

/// `train`, `val`, `test` and their usual variants, in any letter case and with any number.
bool is_split_name(std::string_view name);
/// Those of them that are not for training.
bool is_held_out_split(std::string_view name);

}  // namespace shard
