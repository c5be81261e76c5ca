// The table of a query's columns, and the rules for a sample with several images or recordings.
#include "query/query_columns.h"

#include <fmt/format.h>

#include <array>

#include "formats/json/non_finite.h"
#include "formats/media/kind.h"

namespace shard {
namespace {

bool is_label_field(std::string_view field) { return field == "cls"; }

bool has_pixels(std::string_view field) {
  const MediaKind kind = media_kind(field);
  return kind == MediaKind::image || kind == MediaKind::video;
}

/// Lower for a sample's own media, such as `jpg`, than for `left.jpg`, and highest for `mask.png`.
unsigned media_rank(std::string_view field) {
  if (field.find('.') == std::string_view::npos) return 0;
  return is_mask_field(field) ? 2 : 1;
}

/// The value of the sample's main media among the fields that `applies` accepts. If several are
/// equally main, they must agree.
template <class Value, class Measure>
QueryValue media_value(SampleView& sample, std::string_view name, bool (*applies)(std::string_view),
                       Measure measure) {
  thread_local std::vector<std::pair<unsigned, std::size_t>> ranked;
  ranked.clear();
  for (std::size_t i = 0; i < sample.members(); ++i) {
    if (const std::string_view field = sample.member(i).field; applies(field))
      ranked.emplace_back(media_rank(field), i);
  }
  std::ranges::sort(ranked);
  std::optional<Value> agreed;
  for (const auto& [rank, member] : ranked) {
    if (rank != ranked.front().first) break;
    const std::optional<Value> value = measure(member);
    if (!value) {
      throw Error(
          ErrorKind::usage, sample.where(),
          fmt::format("the {0} of the field {1} is unknown: the index does not have it, and "
                      "the file is damaged or in a format that cannot be measured. Run "
                      "shardcheck to find such files. To leave one out, begin the "
                      "expression with \"key != 'KEY' and\"",
                      name, sample.member(member).field));
    }
    if (agreed && agreed != value) {
      throw Error(ErrorKind::usage, sample.where(),
                  fmt::format("the {} of this sample is ambiguous, because it differs between the "
                              "fields {} and {}. Give one of them a prefix, as in `shardpack "
                              "convert --rename png=mask.png`",
                              name, sample.member(ranked.front().second).field,
                              sample.member(member).field));
    }
    agreed = value;
  }
  return agreed ? QueryValue(*agreed) : QueryValue();
}

template <bool IsWidth>
QueryValue side_value(SampleView& sample) {
  const auto measure = [&](std::size_t member) -> std::optional<std::int64_t> {
    if (is_image_field(sample.member(member).field)) {
      const std::optional<ImageSize> size = sample.image_size(member);
      return size ? std::optional(IsWidth ? size->width : size->height) : std::nullopt;
    }
    const std::optional<MediaInfo> video = sample.media(member);
    return video ? std::optional(IsWidth ? video->width : video->height) : std::nullopt;
  };
  return media_value<std::int64_t>(sample, IsWidth ? "width" : "height", has_pixels, measure);
}

QueryValue duration_value(SampleView& sample) {
  return media_value<double>(sample, "duration", is_recording_field, [&](std::size_t member) {
    const std::optional<MediaInfo> info = sample.media(member);
    return info ? std::optional(info->duration) : std::nullopt;
  });
}

QueryValue label_value(SampleView& sample) {
  if (const std::optional<std::int64_t> label = sample.label()) return *label;
  if (!sample.find("cls")) return {};
  throw Error(ErrorKind::usage, sample.where(),
              "the cls of this sample is not an integer. Use field('cls') to compare it as text");
}

QueryValue class_value(SampleView& sample) {
  const QueryValue label = label_value(sample);
  if (!std::holds_alternative<std::int64_t>(label)) return {};
  if (sample.classes().empty()) {
    throw Error(ErrorKind::usage, sample.where(),
                "the expression names class, but this dataset has no class names. Compare cls with "
                "a number instead");
  }
  const std::optional<std::string_view> name = sample.class_name(std::get<std::int64_t>(label));
  return name ? QueryValue(*name) : QueryValue();
}

constexpr auto column_table = std::to_array<QueryColumn>(
    {{"key", "TEXT", [](SampleView& sample) { return QueryValue(sample.key()); }, nullptr},
     {"split", "TEXT", [](SampleView& sample) { return QueryValue(sample.split()); }, nullptr},
     {"cls", "INTEGER", label_value, is_label_field},
     {"class", "TEXT", class_value, is_label_field},
     {"bytes", "INTEGER",
      [](SampleView& sample) { return QueryValue(static_cast<std::int64_t>(sample.bytes())); },
      nullptr},
     {"width", "INTEGER", side_value<true>, has_pixels},
     {"height", "INTEGER", side_value<false>, has_pixels},
     {"duration", "REAL", duration_value, is_recording_field},
     {"txt", "TEXT", [](SampleView& sample) { return field_value(sample, "txt"); },
      [](std::string_view field) { return field == "txt"; }},
     {"json", "TEXT", [](SampleView& sample) { return field_value(sample, "json"); },
      [](std::string_view field) { return field == "json"; }}});

}  // namespace

std::span<const QueryColumn> query_columns() { return column_table; }

QueryValue field_value(SampleView& sample, std::string_view field) {
  std::optional<std::string> text = sample.text(field);
  if (!text) return {};
  text->erase(text->find_last_not_of("\r\n") + 1);
  // Python writes NaN for a missing score, and only some versions of SQLite accept that.
  const auto has = [&](const char* word) { return text->find(word) != std::string::npos; };
  if (extension_of(field) == "json" && (has("NaN") || has("Infinity"))) {
    std::string standard;
    json::NonFiniteReplacer({"null", "9e999", "-9e999"}).append(standard, *text, true);
    return standard;
  }
  return std::move(*text);
}

}  // namespace shard
