// Stored options: those that a manifest records, and what later jobs inherit from them.
#pragma once

#include <array>

#include "formats/manifest/manifest.h"
#include "io/file.h"
#include "pipeline/options.h"

namespace shard {

// Each list is in the order of its enumeration.
inline constexpr std::array image_words{"check", "trust", "fix", "encode"};
inline constexpr std::array layout_words{"none", "yolo",       "voc",
                                         "coco", "cityscapes", "librispeech"};
inline constexpr std::array media_words{"check", "trust"};
inline constexpr std::array nested_words{"ask", "open", "keep"};
inline constexpr std::array order_words{"shuffle", "name", "keep"};
inline constexpr std::array repeated_rows_words{"skip", "first", "all"};
inline constexpr std::array same_stem_words{"refuse", "pair", "separate"};

/// Set if --classes fixed the numbers of the classes.
inline constexpr const char* class_list_option = "class_list";
/// The decoders that examined the dataset's AVIF images. Absent if it has had none.
inline constexpr const char* avif_decoder_option = "avif_decoder";

/// The options that decide the dataset's content.
OptionMap content_options(const PackOptions& options);

/// Each records nothing if there are no items.
void record_list(OptionMap& recorded, const char* name, const std::vector<std::string>& items);
void record_pairs(OptionMap& recorded, const char* name,
                  const std::vector<std::pair<std::string, std::string>>& items);

/// Copies the options that still describe a dataset's samples after a conversion, since `add`
/// relies on them. The image options are copied only if the conversion leaves images alone.
void inherit_options(OptionMap& recorded, const OptionMap& stored, ImageMode images);

/// Whether this option says how the sources were read. `add` reads its own sources the same way.
/// --resume ignores it, since it compares the samples, and release 0.1.0 did not record it.
bool is_only_for_add(std::string_view name);

/// The last part of a source's path, without an archive's ending. `add` knows --field's tree by it.
std::string tree_name(const Path& tree);

}  // namespace shard
