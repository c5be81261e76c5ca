// Counts field sets in bounded memory, and builds the `mixed_fields` warning.
#include "dataset/field_sets.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard {
namespace {

/// Names such as `frame.000123` give every sample a set of its own. Past this many they are pooled.
constexpr std::size_t max_sets = 10'000;

}  // namespace

void FieldSets::add(std::span<const std::string_view> fields, std::string_view key) {
  if (!std::ranges::equal(fields, last_fields_)) {
    last_fields_.assign(fields.begin(), fields.end());
    std::vector<std::string_view> sorted(fields.begin(), fields.end());
    std::ranges::sort(sorted);
    last_set_.clear();
    for (const std::string_view field : sorted) {
      if (!last_set_.empty()) last_set_ += '+';
      last_set_ += field;
    }
    if (!sets_.contains(last_set_)) all_.insert(last_fields_.begin(), last_fields_.end());
  }
  count(last_set_, 1, key);
}

void FieldSets::merge(const FieldSets& other) {
  all_.insert(other.all_.begin(), other.all_.end());
  for (const auto& [set, set_count] : other.sets_)
    count(set, set_count.samples, set_count.first_key);
}

void FieldSets::count(const std::string& set, std::uint64_t samples, std::string_view key) {
  SetCount& set_count =
      sets_.size() < max_sets || sets_.contains(set) ? sets_[set] : sets_["other sets"];
  if (set_count.samples == 0 || key < set_count.first_key) set_count.first_key = key;
  set_count.samples += samples;
}

std::optional<Finding> FieldSets::warning(std::string_view remedy) const {
  if (sets_.size() < 2) return std::nullopt;
  std::vector<std::pair<std::string, SetCount>> by_count(sets_.begin(), sets_.end());
  std::ranges::stable_sort(by_count, std::greater(),
                           [](const auto& set) { return set.second.samples; });
  std::vector<std::string> parts;
  parts.reserve(by_count.size());
  for (const auto& [set, set_count] : by_count) {
    parts.push_back(fmt::format("{} with {} (first: {})", with_commas(set_count.samples), set,
                                set_count.first_key));
  }
  return Finding{.severity = Severity::warning,
                 .code = "mixed_fields",
                 .message = fmt::format("not all samples have the same fields: {}. Loaders fail on "
                                        "a missing field or drop an extra field. To fix this, {}",
                                        listed(parts), remedy),
                 .where = {.key = by_count[1].second.first_key}};
}

}  // namespace shard
