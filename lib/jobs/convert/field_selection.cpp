#include "jobs/convert/field_selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

/// Foreign fields are as they are: long, or `jpeg`.
std::string as_stored(std::string_view typed) {
  return ascii_lower(typed.substr(typed.starts_with('.') ? 1 : 0));
}

}  // namespace

FieldChoice::FieldChoice(const ConvertOptions& options) {
  for (const std::string& field : options.fields) kept_.insert(as_stored(field));
  for (const std::string& field : options.dropped_fields) dropped_.insert(as_stored(field));
  for (const std::string& field : options.pack.selection.require)
    required_.push_back(as_stored(field));
  for (const auto& [from, to] : options.renamed_fields) {
    if (!as_field(to) || !renamed_.emplace(as_stored(from), as_stored(to)).second) {
      throw Error(
          ErrorKind::usage, {},
          fmt::format("--rename cannot make {} into '{}'; a field has one new name, of up to 20 "
                      "letters, digits, '-', '_' and dots",
                      from, to));
    }
  }
}

/// By its old name or its new one.
bool FieldChoice::is_kept(const std::string& field) const {
  const auto renamed = renamed_.find(field);
  return !dropped_.contains(field) &&
         (kept_.empty() || kept_.contains(field) ||
          (renamed != renamed_.end() && kept_.contains(renamed->second)));
}

bool FieldChoice::keeps_labels() const {
  const std::string field(label_field);
  return is_kept(field) && !renamed_.contains(field);
}

std::optional<Skip> FieldChoice::apply(PlannedSample& sample) {
  if (kept_.empty() && dropped_.empty() && renamed_.empty() && required_.empty())
    return std::nullopt;
  constexpr std::size_t most_met = 10'000;
  for (const PlannedMember& member : sample.members) {
    if (met_.size() < most_met) met_.insert(member.field);
  }
  const auto is_left_out = [&](const PlannedMember& member) { return !is_kept(member.field); };
  if (std::ranges::all_of(sample.members, is_left_out)) {
    return Skip{.reason = "incomplete",
                .message = "its sample has none of the fields that are kept"};
  }
  for (const std::string& field : required_) {
    const auto provides = [&](const auto& names) {
      return names.second == field && sample.find(names.first);
    };
    if (sample.find(field) != nullptr || std::ranges::any_of(renamed_, provides)) continue;
    return Skip{.reason = "incomplete",
                .message = fmt::format("its sample lacks {}, which --require names", field)};
  }
  std::erase_if(sample.members, is_left_out);
  for (PlannedMember& member : sample.members) {
    if (const auto found = renamed_.find(member.field); found != renamed_.end())
      member.field = found->second;
  }
  std::ranges::sort(sample.members, {}, &PlannedMember::field);
  const auto twin = std::ranges::adjacent_find(sample.members, {}, &PlannedMember::field);
  if (twin == sample.members.end()) return std::nullopt;
  throw Error(
      ErrorKind::usage, {.key = sample.key},
      fmt::format("--rename would give it the field {} twice; --drop one, or choose another name",
                  twin->field));
}

void FieldChoice::require_all_met() const {
  std::set<std::string> named = kept_;
  for (const auto& [from, to] : renamed_) named.erase(to);
  for (const auto& [from, to] : renamed_) named.insert(from);
  named.insert(dropped_.begin(), dropped_.end());
  for (const std::string& field : named) {
    if (met_.contains(field) || met_.empty()) continue;
    throw Error(ErrorKind::usage, {},
                fmt::format("no sample has the field {}; there are {}", field,
                            listed({met_.begin(), met_.end()}, 20)));
  }
}

}  // namespace shard
