#include "pack/stored_options.h"

#include <algorithm>
#include <charconv>

#include "pack/planned_sample.h"
#include "source/names.h"

namespace shard {
namespace {

class Stored {
 public:
  explicit Stored(const Manifest& manifest) : manifest_(manifest) {}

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

  /// `words` are in the order of the enumeration.
  template <class Enum>
  void choose(Enum& value, const char* name, std::initializer_list<std::string_view> words) const {
    const auto* found = std::ranges::find(words, text(name));
    if (found != words.end()) value = static_cast<Enum>(found - words.begin());
  }

  void fill(std::vector<std::string>& items, const char* name) const {
    if (items.empty()) items = manifest_.texts(name);
  }

 private:
  const Manifest& manifest_;
};

ImageOptions stored_images(const Stored& stored) {
  ImageOptions images;
  stored.choose(images.mode, "images", {"check", "trust", "fix", "encode"});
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

void complete_tables(TableOptions& tables, const Stored& stored) {
  if (tables.repeated_rows == RepeatedRows::skip)
    stored.choose(tables.repeated_rows, "repeated_rows", {"skip", "first", "all"});
  if (tables.files.empty() || !tables.columns.empty()) return;
  std::vector<std::string> columns;
  stored.fill(columns, "columns");
  for (const std::string& column : columns) {
    const std::size_t equals = column.rfind('=');
    tables.columns.emplace_back(column.substr(0, equals), column.substr(equals + 1));
  }
}

}  // namespace

PackOptions with_stored_options(PackOptions given, const Manifest& manifest) {
  const Stored stored(manifest);
  const bool allows_misaligned = given.images.allow_misaligned;
  given.images = stored_images(stored);
  given.images.allow_misaligned = allows_misaligned;
  complete_tables(given.tables, stored);
  stored.fill(given.selection.include, "include");
  stored.fill(given.selection.exclude, "exclude");
  stored.fill(given.selection.require, "require");
  given.selection.dedup = given.selection.dedup || stored.get<bool, bool>("dedup").value_or(false);
  stored.fill(given.compound_fields, "compound");
  if (given.same_stem == SameStem::refuse)
    stored.choose(given.same_stem, "same_stem", {"refuse", "pair", "separate"});
  if (given.archives.nested == Nested::ask)
    stored.choose(given.archives.nested, "archives", {"ask", "open", "keep"});

  const auto gives_labels = [](const auto& column) { return column.second == label_field; };
  given.labels_from_dirs =
      given.labels_from_dirs ||
      (stored.text("labels") == "dirs" && std::ranges::none_of(given.tables.columns, gives_labels));
  if (given.split.empty()) {
    given.splits_from_dirs = given.splits_from_dirs || stored.text("splits") == "dirs";
    const bool has_one_split = manifest.shards.front().split == manifest.shards.back().split;
    given.split = has_one_split && !given.splits_from_dirs ? manifest.shards.front().split
                                                           : PackOptions().split;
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
