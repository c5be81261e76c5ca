// Reads the `options` object of a manifest back into PackOptions.
#include "jobs/edit/remembered_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "pipeline/stored_options.h"
#include "source/files/file_names.h"
#include "source/samples/planned_sample.h"

namespace shard {
namespace {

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

  /// Each fill() takes the stored value unless one was given, and notes the flag of that name.
  void fill(std::string& value, const char* name) {
    if (!value.empty()) return;
    value = text(name);
    if (!value.empty()) note(name, value);
  }

  void note(std::string name, std::string_view value) {
    std::ranges::replace(name, '_', '-');
    note(fmt::format("--{} {}", name, shell_word(value)));
  }
  void note(std::string flag) { noted_.push_back(std::move(flag)); }
  [[nodiscard]] const std::vector<std::string>& noted() const { return noted_; }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs(const char* name) const {
    std::vector<std::pair<std::string, std::string>> items;
    for (const std::string& line : manifest_.texts(name)) {
      const std::size_t equals = line.rfind('=');
      items.emplace_back(line.substr(0, equals), line.substr(equals + 1));
    }
    return items;
  }

  void fill(std::vector<std::string>& items, const char* name) {
    if (!items.empty()) return;
    items = manifest_.texts(name);
    for (const std::string& item : items) note(name, item);
  }

  /// For an option whose default is the first of `words`.
  template <class Enum>
  void fill(Enum& value, const char* name, std::span<const char* const> words) {
    if (value != Enum{}) return;
    choose(value, name, words);
    if (value != Enum{}) note(name, text(name));
  }

 private:
  const Manifest& manifest_;
  std::vector<std::string> noted_;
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

void complete_layout(SourceLayout& layout, StoredOptionReader& stored) {
  stored.fill(layout.name, "layout", layout_words);
  stored.fill(layout.folder_tables, "folder_table");
  for (const auto& [name, rules] :
       {std::pair("pair_folder", &layout.folders), std::pair("suffix", &layout.suffixes)}) {
    if (!rules->empty()) continue;
    *rules = stored.pairs(name);
    for (const auto& [text, field] : *rules)
      stored.note(name, field.empty() ? text : fmt::format("{}={}", text, field));
  }
}

void complete_tables(PackOptions& given, StoredOptionReader& stored) {
  TableOptions& tables = given.tables;
  stored.fill(tables.repeated_rows, "repeated_rows", repeated_rows_words);
  if (tables.files.empty() && given.layout.folder_tables.empty() &&
      !stored.get<bool, bool>("metadata_tables"))
    return;
  if (tables.columns.empty()) {
    tables.columns = stored.pairs("columns");
    for (const auto& [column, field] : tables.columns)
      stored.note("column", fmt::format("{}={}", column, field));
  }
  stored.fill(tables.path_column, "path_column");
  stored.fill(tables.encoding, "encoding");
  if (given.split.empty() && !given.splits_from_dirs)
    stored.fill(given.split_column, "split_column");
  if (const std::string separator = stored.text("separator");
      !tables.separator && !separator.empty()) {
    tables.separator = separator.front();
    stored.note("the same --separator");
  }
  if (tables.quotes && stored.get<bool, bool>("quotes") == false) {
    tables.quotes = false;
    stored.note("--quotes text");
  }
}

void complete_archives(PackOptions& given, StoredOptionReader& stored) {
  ArchiveOptions& archives = given.archives;
  stored.fill(archives.nested, "archives", nested_words);
  const bool names_archive = std::ranges::any_of(
      open_sources(given.sources), [](const Source& source) { return source.archive.has_value(); });
  if (names_archive || archives.nested == Nested::open)
    stored.fill(archives.zip_encoding, "zip_encoding");
  if (!names_archive || archives.strip > 0) return;
  archives.strip = stored.get<unsigned>("strip").value_or(0);
  if (archives.strip > 0) stored.note(fmt::format("--strip {}", archives.strip));
}

/// A source gets the field that the source of the same name had.
void complete_tree_fields(PackOptions& given, const Manifest& manifest, FindingLog& findings) {
  if (!given.tree_fields.empty()) return;
  std::vector<std::string> unmatched = manifest.texts("tree_fields");
  for (const auto& [name, field] : StoredOptionReader(manifest).pairs("tree_names")) {
    for (const Path& source : given.sources) {
      if (valid_utf8(tree_name(source)) != name || !as_field(field)) continue;
      given.tree_fields.emplace_back(source, field);
      std::erase(unmatched, as_field(field));
    }
  }
  for (const std::string& field : unmatched) {
    findings.add(
        Severity::warning, "field_not_named", {.path = given.output},
        fmt::format(
            "this dataset was packed with --field SRC={0}, but no new source has the same name as "
            "that SRC. If one of the new sources contains this field, pass --field SRC={0} again",
            field));
  }
}

}  // namespace

PackOptions with_stored_options(PackOptions given, const Manifest& manifest, FindingLog& findings) {
  StoredOptionReader stored(manifest);
  const bool allows_misaligned = given.images.allow_misaligned;
  given.images = stored_images(stored);
  given.images.allow_misaligned = allows_misaligned;
  given.media = {default_media_mode(given.images.mode), stored.fraction("min_duration"),
                 stored.fraction("max_duration")};
  stored.choose(given.media.mode, "media", media_words);
  complete_layout(given.layout, stored);
  complete_tables(given, stored);
  complete_archives(given, stored);
  complete_tree_fields(given, manifest, findings);
  if (stored.text("class_order") == "natural") given.class_order = ClassOrder::natural;
  stored.fill(given.selection.include, "include");
  stored.fill(given.selection.exclude, "exclude");
  stored.fill(given.selection.require, "require");
  if (stored.get<bool, bool>("dedup") == true && !std::exchange(given.selection.dedup, true))
    stored.note("--dedup");
  stored.fill(given.compound_fields, "compound");
  stored.fill(given.same_stem, "same_stem", same_stem_words);

  const auto gives_labels = [](const auto& column) { return column.second == label_field; };
  if (stored.text("labels") == "dirs" && std::ranges::none_of(given.tables.columns, gives_labels) &&
      !std::exchange(given.labels_from_dirs, true)) {
    stored.note("--labels dirs");
  }
  const bool has_own_splits = !given.split_column.empty() || !given.layout.split_lists.empty();
  if (given.split.empty() && has_own_splits) given.split = default_split;
  if (given.split.empty()) {
    if (stored.text("splits") == "dirs" && !std::exchange(given.splits_from_dirs, true))
      stored.note("--splits dirs");
    const bool has_one_split = manifest.shards.front().split == manifest.shards.back().split;
    given.split =
        has_one_split && !given.splits_from_dirs ? manifest.shards.front().split : default_split;
  }
  if (given.val_share == 0 && !is_held_out_split(given.split)) {
    given.val_share = stored.fraction("val").value_or(0);
    if (given.val_share > 0) stored.note(fmt::format("--val {:g}%", 100 * given.val_share));
  }
  if (!stored.noted().empty()) {
    findings.add(Severity::note, "stored_options", {},
                 fmt::format("reusing the options that the dataset was packed with: {}",
                             joined(stored.noted(), ", ")));
  }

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
