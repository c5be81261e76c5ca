// Turns PackOptions into the `options` object of a manifest.
#include "pipeline/stored_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/text.h"
#include "media/image/image_processor.h"
#include "pipeline/output_format.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

std::string word_for(auto value, const auto& words) {
  return words.at(static_cast<std::size_t>(value));
}

constexpr std::array only_for_add{"tree_names",      "path_column",    "separator",
                                  "quotes",          "encoding",       "zip_encoding",
                                  "metadata_tables", class_list_option};

void record_text(OptionMap& recorded, const char* name, const std::string& text) {
  if (!text.empty()) recorded[name] = valid_utf8(text);
}

/// How the sources were read. See is_only_for_add().
void record_reading(const PackOptions& options, OptionMap& recorded) {
  std::vector<std::pair<std::string, std::string>> trees;
  trees.reserve(options.tree_fields.size());
  for (const auto& [tree, field] : options.tree_fields) trees.emplace_back(tree_name(tree), field);
  std::ranges::sort(trees);
  record_pairs(recorded, "tree_names", trees);
  if (!options.classes_file.empty()) recorded[class_list_option] = true;
  const TableOptions& tables = options.tables;
  const bool names_columns =
      !tables.columns.empty() || !tables.path_column.empty() || !options.split_column.empty();
  if (names_columns && tables.files.empty()) recorded["metadata_tables"] = true;
  record_text(recorded, "path_column", tables.path_column);
  if (tables.separator) recorded["separator"] = std::string(1, *tables.separator);
  if (!tables.quotes) recorded["quotes"] = false;
  record_text(recorded, "encoding", tables.encoding);
  record_text(recorded, "zip_encoding", options.archives.zip_encoding);
}

/// No path is recorded, since the output must not depend on where the inputs are.
void record_inputs(const PackOptions& options, OptionMap& recorded) {
  record_list(recorded, "include", options.selection.include);
  record_list(recorded, "exclude", options.selection.exclude);
  record_list(recorded, "require", as_fields(options.selection.require));
  record_list(recorded, "compound", as_fields(options.compound_fields));
  const SourceLayout& layout = options.layout;
  if (layout.name != NamedLayout::none) recorded["layout"] = word_for(layout.name, layout_words);
  record_pairs(recorded, "pair_folder", layout.folders);
  record_pairs(recorded, "suffix", layout.suffixes);
  record_list(recorded, "folder_table", layout.folder_tables);
  record_pairs(recorded, "columns", options.tables.columns);
  std::vector<std::string> trees;
  trees.reserve(options.tree_fields.size());
  for (const auto& [tree, field] : options.tree_fields) trees.push_back(field);
  record_list(recorded, "tree_fields", as_fields(trees));
  record_text(recorded, "split_column", options.split_column);
  if (options.class_order == ClassOrder::natural) recorded["class_order"] = std::string("natural");
  if (options.selection.dedup) recorded["dedup"] = true;
  if (options.val_share > 0) recorded["val"] = fmt::format("{}", options.val_share);
  if (options.archives.strip > 0) recorded["strip"] = std::uint64_t{options.archives.strip};
  if (options.archives.nested != Nested::ask)
    recorded["archives"] = word_for(options.archives.nested, nested_words);
  if (options.tables.repeated_rows != RepeatedRows::skip) {
    recorded["repeated_rows"] = word_for(options.tables.repeated_rows, repeated_rows_words);
  }
}

void record_images(const ImageOptions& images, OptionMap& recorded) {
  recorded["images"] = word_for(images.mode, image_words);
  if (images.mode == ImageMode::trust) return;
  recorded["max_pixels"] = images.max_pixels;
  if (!images.field.empty()) recorded["image_field"] = images.field;
  if (images.min_side) recorded["min_side"] = std::uint64_t{*images.min_side};
  if (images.max_aspect) recorded["max_aspect"] = fmt::format("{}", *images.max_aspect);
  if (!rewrites_images(images)) return;
  if (images.resize) recorded["resize"] = std::uint64_t{*images.resize};
  if (images.max_side) recorded["max_side"] = std::uint64_t{*images.max_side};
  if (images.quality) recorded["quality"] = static_cast<std::uint64_t>(*images.quality);
  const auto [red, green, blue] = images.background;
  recorded["background"] = fmt::format("#{:02x}{:02x}{:02x}", red, green, blue);
  recorded["orient"] = images.orient;
  recorded["codecs"] = image::codec_versions();
}

void record_media(const PackOptions& options, OptionMap& recorded) {
  const MediaOptions& media = options.media;
  if (media.mode != default_media_mode(options.images.mode))
    recorded["media"] = word_for(media.mode, media_words);
  if (media.min_duration) recorded["min_duration"] = fmt::format("{}", *media.min_duration);
  if (media.max_duration) recorded["max_duration"] = fmt::format("{}", *media.max_duration);
}

}  // namespace

OptionMap content_options(const PackOptions& options) {
  using std::string;
  OptionMap recorded{{"labels", string(options.labels_from_dirs ? "dirs" : "none")},
                     {"splits", string(options.splits_from_dirs ? "dirs" : "none")},
                     {"same_stem", word_for(options.same_stem, same_stem_words)},
                     {"order", word_for(options.order, order_words)},
                     {"seed", options.seed},
                     {"even", options.even}};
  if (options.shards) recorded["shards"] = *options.shards;
  if (options.shard_bytes) recorded["shard_size"] = *options.shard_bytes;
  if (options.ranks) recorded["ranks"] = std::uint64_t{*options.ranks};
  if (options.workers) recorded["workers"] = std::uint64_t{*options.workers};
  record_inputs(options, recorded);
  record_reading(options, recorded);
  record_images(options.images, recorded);
  record_media(options, recorded);
  record_target(options.target, recorded);
  return recorded;
}

void record_list(OptionMap& recorded, const char* name, const std::vector<std::string>& items) {
  if (!items.empty()) recorded[name] = valid_utf8(joined(items, "\n"));
}

void record_pairs(OptionMap& recorded, const char* name,
                  const std::vector<std::pair<std::string, std::string>>& items) {
  std::vector<std::string> lines;
  lines.reserve(items.size());
  for (const auto& [left, right] : items) lines.push_back(left + '=' + right);
  record_list(recorded, name, lines);
}

void inherit_options(OptionMap& recorded, const OptionMap& stored, ImageMode images) {
  constexpr std::array of_samples{"labels",       "splits",        "same_stem",   "compound",
                                  "columns",      "repeated_rows", "tree_fields", "strip",
                                  "split_column", "class_order",   "layout",      "pair_folder",
                                  "suffix",       "folder_table"};
  constexpr std::array of_images{"images",     "max_pixels", "image_field", "min_side",
                                 "max_aspect", "resize",     "max_side",    "quality",
                                 "background", "orient",     "codecs",      avif_decoder_option};
  for (const auto& [name, value] : stored) {
    if (is_one_of(name, of_samples) || is_only_for_add(name) ||
        (images == ImageMode::trust && is_one_of(name, of_images)))
      recorded[name] = value;
    const bool is_of_media = is_one_of(name, std::array{"media", "min_duration", "max_duration"});
    if (name == "val" || (is_of_media && images == ImageMode::trust)) recorded.emplace(name, value);
  }
}

bool is_only_for_add(std::string_view name) { return is_one_of(name, only_for_add); }

std::string tree_name(const Path& tree) {
  const std::string name = (tree / "").parent_path().filename();
  return std::string(archive_stem(name).value_or(name));
}

}  // namespace shard
