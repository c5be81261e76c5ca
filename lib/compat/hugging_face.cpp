#include "compat/hugging_face.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/format.h"
#include "formats/common/text.h"

namespace shard::compat {
namespace {

using Name = std::string_view;

constexpr unsigned floating = json::whole | json::fraction;

/// The one type that Arrow gives values of these types in one sample: 0 for null alone, and more
/// than one bit if it has none.
unsigned column_type(unsigned types) {
  types &= ~unsigned{json::null};
  return (types & floating) != 0 ? (types & ~(floating | json::integer)) | json::fraction : types;
}

std::string describe(unsigned type) {
  constexpr std::array names{"null",    "true or false", "an integer", "a float",
                             "a float", "text",          "a list",     "an object"};
  std::vector<std::string> all;
  for (unsigned bit = 0; bit < names.size(); ++bit) {
    if ((type & (1U << bit)) != 0) all.emplace_back(names.at(bit));
  }
  return all.empty() ? "null or empty" : joined(all, " and ");
}

/// From 0 for train to 2 for test, by a keyword that stands apart in the name.
std::optional<std::size_t> split_of(Name name) {
  using Keyword = std::pair<Name, std::size_t>;
  constexpr auto keywords = std::to_array<Keyword>({{"train", 0},
                                                    {"training", 0},
                                                    {"validation", 1},
                                                    {"valid", 1},
                                                    {"dev", 1},
                                                    {"val", 1},
                                                    {"test", 2},
                                                    {"testing", 2},
                                                    {"eval", 2},
                                                    {"evaluation", 2}});
  std::optional<std::size_t> split;
  while (!name.empty()) {
    const Name word = name.substr(0, name.find_first_of("-._ 0123456789"));
    if (const auto* found = std::ranges::find(keywords, word, &Keyword::first);
        found != keywords.end()) {
      split = std::max(split.value_or(0), found->second);
    }
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return split;
}

bool is_passed_over(Name name) {
  return name.starts_with('.') || name.starts_with("__") ||
         is_one_of(name, std::array{"README.md", "config.json", "dataset_info.json",
                                    "dataset_infos.json", "dataset_dict.json"});
}

}  // namespace

std::vector<Incompatibility> InferredSchema::learn(std::span<const MemberView> members,
                                                   bool judges_fields) {
  std::vector<Incompatibility> objections;
  std::set<std::string, std::less<>> fields;
  for (const MemberView& member : members) {
    fields.emplace(member.field);
    const auto types = member.payload && is_json_field(member.field)
                           ? json::types_in(*member.payload)
                           : std::nullopt;
    if (!types) continue;
    json::Types& known = json_[std::string(member.field)];
    for (const auto& [place, seen] : *types) {
      unsigned& type = known[place];
      const unsigned all = type | column_type(seen);
      if (std::popcount(all) > 1 && all != type) {
        objections.push_back(
            {"reader_fails",
             fmt::format("loading fails, as {}{} is {} within the first samples; give it one type",
                         member.field, place, describe(all))});
      }
      type = all;
    }
  }
  if (judges_fields && !fields_.empty() && fields != fields_) {
    objections.push_back(
        {"reader_fails",
         "loading fails, as the first samples differ in their fields; give all samples the same"});
  }
  fields_.merge(fields);
  return objections;
}

std::optional<Incompatibility> InferredSchema::judge(std::string_view field,
                                                     const json::Types& types) const {
  const auto known = json_.find(field);
  if (known == json_.end()) return std::nullopt;
  for (const auto& [place, seen] : types) {
    const auto column = known->second.find(place);
    if (column == known->second.end() && !place.ends_with("[]")) {
      return Incompatibility{
          "reader_drops_field",
          fmt::format("{}{} is dropped in silence, as the first samples lack it; give "
                      "all samples the same keys",
                      field, place)};
    }
    const unsigned wanted = column == known->second.end() ? 0 : column->second;
    const unsigned harmless =
        json::null | wanted | ((wanted & json::integer) != 0 ? unsigned{json::whole} : 0U) |
        ((wanted & json::fraction) != 0 ? unsigned{json::whole | json::integer} : 0U);
    if ((seen & ~harmless) == 0) continue;
    return Incompatibility{
        "reader_changes_value",
        fmt::format("{}{} is {}, but {} in the first samples, so it is changed in silence or "
                    "loading fails; give it one type",
                    field, place, describe(column_type(seen & ~harmless)), describe(wanted))};
  }
  return std::nullopt;
}

std::size_t schema_shard(std::span<const std::string> shard_names) {
  const auto before = [](const std::string& a, const std::string& b) {
    return split_of(a) != split_of(b) ? split_of(a) > split_of(b) : a < b;
  };
  return static_cast<std::size_t>(std::ranges::min_element(shard_names, before) -
                                  shard_names.begin());
}

void check_folder_names(const std::string& folder, std::span<const std::string> shard_names,
                        std::span<const std::string> others, FindingLog& findings) {
  const auto report = [&](Severity severity, const char* code, const std::string& what) {
    findings.add(severity, code, {.path = folder}, "in Hugging Face (hf), " + what);
  };
  std::vector<std::string> without_keyword;
  std::ranges::copy_if(shard_names, std::back_inserter(without_keyword),
                       [](Name name) { return !split_of(name); });
  const bool goes_by_keyword = without_keyword.size() < shard_names.size();
  if (goes_by_keyword && !without_keyword.empty()) {
    report(Severity::error, "reader_skips_shard",
           fmt::format("loading the folder leaves out {} in silence, as other shards are named "
                       "like a split; keep to "
                       "train, val and test, or pass data_files",
                       listed(without_keyword, 3)));
  }
  std::vector<std::string> taken;
  std::ranges::copy_if(others, std::back_inserter(taken), [&](Name name) {
    return !is_passed_over(name) && (!goes_by_keyword || split_of(name));
  });
  if (taken.empty()) return;
  report(
      Severity::warning, "reader_takes_file",
      fmt::format("loading the folder takes {} for data too; {}, or pass data_files='*.tar'",
                  listed(taken, 3),
                  goes_by_keyword ? "move such files away" : "name the shards train, val or test"));
}

}  // namespace shard::compat
