// Adds up the counts, and words the warning.
#include "media/sample_rates.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "formats/media/kind.h"

namespace shard {

void SampleRates::add(std::string_view field, const MediaInfo& info, const std::string& name) {
  if (media_kind(field) != MediaKind::audio || info.sample_rate == 0) return;
  field.remove_suffix(extension_of(field).size());
  add({std::string(field), info.sample_rate, 1, name});
}

void SampleRates::add(const RateCount& count) {
  const std::scoped_lock lock(mutex_);
  const auto [found, is_new] = counts_.try_emplace({count.role, count.rate}, count);
  if (is_new) return;
  found->second.files += count.files;
  if (count.first < found->second.first) found->second.first = count.first;
}

std::vector<SampleRates::RateCount> SampleRates::counts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<RateCount> all;
  all.reserve(counts_.size());
  for (const auto& [key, count] : counts_) all.push_back(count);
  return all;
}

void SampleRates::warn_if_mixed(FindingLog& findings) const {
  std::vector<RateCount> all = counts();
  std::ranges::stable_sort(all, std::greater(), &RateCount::files);
  std::map<std::string, std::vector<std::string>> by_role;
  for (const auto& [role, rate, files, first] : all) {
    by_role[role].push_back(
        fmt::format("{} Hz in {} (first: {})", with_commas(rate), counted(files, "file"), first));
  }
  for (const auto& [role, rates] : by_role) {
    if (rates.size() == 1) continue;
    findings.add(Severity::warning, "mixed_sample_rates", {},
                 fmt::format("the audio{} has several sample rates: {}. Resample it when you load "
                             "it, or before packing",
                             role.empty() ? "" : " in " + role + "*", listed(rates)));
  }
}

}  // namespace shard
