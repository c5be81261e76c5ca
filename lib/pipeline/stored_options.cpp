// Converts between PackOptions and the `options` object of a manifest.
#include "pipeline/stored_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "media/image/image_processor.h"
#include "pipeline/output_format.h"
#include "source/samples/planned_sample.h"

namespace shard {
namespace {

// Each list is in the order of its enumeration.
constexpr std::array image_words{"check", "trust", "fix", "encode"};
constexpr std::array nested_words{"ask", "open", "keep"};
constexpr std::array order_words{"shuffle", "name", "keep"};
constexpr std::array repeated_rows_words{"skip", "first", "all"};
constexpr std::array same_stem_words{"refuse", "pair", "separate"};

std::string word_for(auto value, const auto& words) {
  return words.at(static_cast<std::size_t>(value));
}

/// No path is recorded, since the output must not depend on where the inputs lie.
void record_inputs(const PackOptions& options, OptionMap& recorded) {
  record_list(recorded, "include", options.selection.include);
  record_list(recorded, "exclude", options.selection.exclude);
  record_list(recorded, "require", as_fields(options.selection.require));
  record_list(recorded, "compound", as_fields(options.compound_fields));
  record_pairs(recorded, "columns", options.tables.columns);
  std::vector<std::string> trees;
  trees.reserve(options.tree_fields.size());
  for (const auto& [tree, field] : options.tree_fields) trees.push_back(field);
  record_list(recorded, "tree_fields", as_fields(trees));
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

class StoredOptionReader {
 public:
  explicit StoredOptionReader(const Manifest& manifest) : manifest_(manifest) {}

  template <class T, class Held = std::uint64_t>
  [[nodiscard]] std::optional<T> get(const char* name) const {
    const auto found = manifest_.options.find(name);
    const Held* value =
        found == manifest_.options.end() ? nullptr : std::get_if<Held>(&found->second);
    return value != nullptr ? std::optional(static_cast<T>(*value)) : std::nullopt;
  }

  [[nodiscard]] std::string text(const char* name) const {
    return get<std::string, std::string>(name).value_or("");
  }

  [[nodiscard]] std::optional<double> fraction(const char* name) const {
    const std::string digits = text(name);
    double value = 0;
    const bool is_number =
        std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc();
    return is_number ? std::optional(value) : std::nullopt;
  }

  template <class Enum>
  void choose(Enum& value, const char* name, std::span<const char* const> words) const {
    const auto found = std::ranges::find(words, text(name));
    if (found != words.end()) value = static_cast<Enum>(found - words.begin());
  }

  void fill(std::vector<std::string>& items, const char* name) const {
    if (items.empty()) items = manifest_.texts(name);
  }

 private:
  const Manifest& manifest_;
};

ImageOptions stored_images(const StoredOptionReader& stored) {
  ImageOptions images{.mode = ImageMode::check};
  stored.choose(images.mode, "images", image_words);
  images.max_pixels = stored.get<std::uint64_t>("max_pixels").value_or(images.max_pixels);
  images.field = stored.text("image_field");
  images.min_side = stored.get<std::uint32_t>("min_side");
  images.max_aspect = stored.fraction("max_aspect");
  images.resize = stored.get<std::uint32_t>("resize");
  images.max_side = stored.get<std::uint32_t>("max_side");
  images.quality = stored.get<int>("quality");
  images.orient = stored.get<bool, bool>("orient").value_or(true);
  const std::string colour = stored.text("background");
  for (std::size_t i = 0; colour.size() == 7 && i < images.background.size(); ++i) {
    std::from_chars(&colour[1 + (2 * i)], &colour[3 + (2 * i)], images.background.at(i), 16);
  }
  return images;
}

void complete_tables(TableOptions& tables, const Manifest& manifest) {
  if (tables.repeated_rows == RepeatedRows::skip)
    StoredOptionReader(manifest).choose(tables.repeated_rows, "repeated_rows", repeated_rows_words);
  if (tables.files.empty() || !tables.columns.empty()) return;
  for (const std::string& column : manifest.texts("columns")) {
    const std::size_t equals = column.rfind('=');
    tables.columns.emplace_back(column.substr(0, equals), column.substr(equals + 1));
  }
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
  record_images(options.images, recorded);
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

void inherit_options(OptionMap& recorded, const Manifest& manifest, ImageMode images) {
  constexpr std::array of_samples{"labels",   "splits",  "same_stem",
                                  "compound", "columns", "repeated_rows"};
  constexpr std::array of_images{"images",     "max_pixels", "image_field", "min_side",
                                 "max_aspect", "resize",     "max_side",    "quality",
                                 "background", "orient",     "codecs"};
  for (const auto& [name, value] : manifest.options) {
    if (is_one_of(name, of_samples) || (images == ImageMode::trust && is_one_of(name, of_images)))
      recorded[name] = value;
    if (name == "val") recorded.emplace(name, value);
  }
}

PackOptions with_stored_options(PackOptions given, const Manifest& manifest) {
  const StoredOptionReader stored(manifest);
  const bool allows_misaligned = given.images.allow_misaligned;
  given.images = stored_images(stored);
  given.images.allow_misaligned = allows_misaligned;
  complete_tables(given.tables, manifest);
  stored.fill(given.selection.include, "include");
  stored.fill(given.selection.exclude, "exclude");
  stored.fill(given.selection.require, "require");
  given.selection.dedup = given.selection.dedup || stored.get<bool, bool>("dedup").value_or(false);
  stored.fill(given.compound_fields, "compound");
  if (given.same_stem == SameStem::refuse)
    stored.choose(given.same_stem, "same_stem", same_stem_words);
  if (given.archives.nested == Nested::ask)
    stored.choose(given.archives.nested, "archives", nested_words);

  const auto gives_labels = [](const auto& column) { return column.second == label_field; };
  given.labels_from_dirs =
      given.labels_from_dirs ||
      (stored.text("labels") == "dirs" && std::ranges::none_of(given.tables.columns, gives_labels));
  if (given.split.empty()) {
    given.splits_from_dirs = given.splits_from_dirs || stored.text("splits") == "dirs";
    const bool has_one_split = manifest.shards.front().split == manifest.shards.back().split;
    given.split =
        has_one_split && !given.splits_from_dirs ? manifest.shards.front().split : default_split;
  }
  if (given.val_share == 0 && !is_held_out_split(given.split))
    given.val_share = stored.fraction("val").value_or(0);

  given.order = stored.text("order") == "shuffle" ? Order::shuffle : Order::name;
  given.seed = stored.get<std::uint64_t>("seed").value_or(0);
  if (!given.shards) {
    given.shard_bytes = stored.get<std::uint64_t>("shard_size");
    given.ranks = stored.get<std::uint32_t>("ranks");
    given.workers = stored.get<std::uint32_t>("workers");
  }
  return given;
}

}  // namespace shard
