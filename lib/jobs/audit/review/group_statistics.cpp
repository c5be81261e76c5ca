#include "jobs/audit/review/group_statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "formats/common/text.h"
#include "jobs/audit/list_file.h"
#include "jobs/audit/statistics.h"

namespace shard {

std::optional<double> TaskGroup::tasks_per_hour() const {
  if (seconds <= 0) return std::nullopt;
  return static_cast<double>(timed_tasks) * 3600 / seconds;
}

std::optional<double> TaskGroup::effective_tasks_per_hour() const {
  const std::optional<double> all = tasks_per_hour();
  return all ? std::optional(*all * (1 - error.rate)) : std::nullopt;
}

namespace audit {
namespace {

constexpr std::size_t max_groups = 10'000;
constexpr const char* further_values = "(further values)";
constexpr std::size_t max_listed_keys = 100'000;

}  // namespace

GroupStatistics::GroupStatistics(Job& job, const AuditConfig& config, FindingLog& findings)
    : config_(config),
      findings_(findings),
      verdicts_(job, config.verdicts_file, findings),
      tallies_(config.by.size()),
      unreviewed_(job, temporary_folder(), job.memory_for(memory_share::audit_sort)) {}

GroupStatistics::GroupEntry& GroupStatistics::tally_for(std::size_t breakdown,
                                                        const std::string& value) {
  std::map<std::string, GroupEntry>& tallies = tallies_[breakdown];
  const bool has_room = tallies.size() < max_groups || tallies.contains(value);
  const auto [place, is_new] = tallies.try_emplace(has_room ? value : further_values);
  GroupEntry& tally = place->second;
  if (!is_new) return tally;
  if (!place->first.empty()) tally.group.value = place->first;
  tally.number = static_cast<std::uint32_t>(by_number_.size());
  by_number_.emplace_back(breakdown, &tally.group);
  return tally;
}

void GroupStatistics::add(const SampleRecord& record) {
  const std::optional<bool> verdict = verdicts_.of(record);
  for (std::size_t breakdown = 0; breakdown < record.tasks.size(); ++breakdown) {
    for (const Task& task : record.tasks[breakdown]) {
      auto& [number, group] = tally_for(breakdown, task.value);
      ++group.tasks;
      group.timed_tasks += task.seconds ? 1U : 0U;
      group.seconds += task.seconds.value_or(0);
      for (const std::string& code : record.codes) ++group.finding_counts[code];
      if (record.is_faulty) {
        ++group.failed_checks;
      } else if (verdict) {
        ++group.reviewed;
        group.rejected += *verdict ? 0U : 1U;
      } else if (!config_.review_keys_file.empty()) {
        std::string sort_key;
        put_big_endian(sort_key, number);
        // Not the hash that orders the shards, or a review would take the head of the first.
        put_big_endian(sort_key, hash64(record.name, ~config_.seed));
        unreviewed_.add(sort_key + record.name);
      }
    }
  }
}

/// Checks see every task, and reviews a draw from those that passed. The two shares multiply.
void GroupStatistics::rate(TaskGroup& group) const {
  const Estimate checks = estimate(group.failed_checks, group.tasks, config_.confidence);
  const Estimate review = group.reviewed > 0
                              ? estimate(group.rejected, group.reviewed, config_.confidence)
                              : Estimate{0, 0, 0};
  const auto either = [&](double Estimate::* part) {
    return checks.*part + (review.*part * (1 - checks.*part));
  };
  group.error = {either(&Estimate::rate), either(&Estimate::low), either(&Estimate::high)};
  const std::uint64_t needed = sample_size(group.tasks - group.failed_checks, group.error.rate,
                                           config_.margin, config_.confidence);
  group.to_review = needed - std::min(needed, group.reviewed);
}

void GroupStatistics::list_reviews() {
  ListFile list(config_.review_keys_file);
  list.add_line(review_header);
  std::vector<std::uint64_t> taken(by_number_.size());
  std::size_t listed_keys = 0;
  std::string previous;
  unreviewed_.drain([&](std::string_view record) {
    const std::uint32_t number = big_endian(record.substr(0, 4));
    const auto [breakdown, group] = by_number_[number];
    // A sample that has two of the group's tasks counts twice, and is listed once.
    if (taken[number]++ >= group->to_review || std::exchange(previous, record) == record) return;
    const std::string_view key = record.substr(sizeof number + sizeof(std::uint64_t));
    list.add_line(review_line(key, config_.by[breakdown], group->value.value_or("")));
    if (listed_keys++ < max_listed_keys) group->review_keys.emplace_back(key);
  });
  list.commit();
}

void GroupStatistics::say_what_lacks() const {
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (!config_.by[i].empty() && tallies_[i].size() == 1 && tallies_[i].contains("")) {
      findings_.add(
          Severity::warning, "no_such_field", {},
          fmt::format("no sample has a member or a JSON key '{}' for --by", config_.by[i]));
    }
    if (tallies_[i].size() > max_groups) {
      findings_.add(Severity::warning, "many_groups", {},
                    fmt::format("'{}' has more than {} values, and the further ones form one group",
                                config_.by[i], grouped(max_groups)));
    }
  }
  const auto is_timed = [](const auto& entry) { return entry.second->timed_tasks > 0; };
  if (config_.seconds_field.empty() || std::ranges::any_of(by_number_, is_timed)) return;
  findings_.add(Severity::warning, "no_such_field", {},
                fmt::format("no sample has a number of seconds in '{}', so there is no throughput",
                            config_.seconds_field));
}

std::vector<Breakdown> GroupStatistics::finish(bool saw_all) {
  for (const auto& [breakdown, group] : by_number_) rate(*group);
  list_reviews();
  say_what_lacks();
  verdicts_.report(findings_, saw_all);
  std::vector<Breakdown> breakdowns;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    std::vector<TaskGroup>& groups = breakdowns.emplace_back(config_.by[i]).groups;
    for (auto& [value, tally] : tallies_[i]) groups.push_back(std::move(tally.group));
    std::ranges::stable_sort(groups, std::greater(), &TaskGroup::tasks);
  }
  return breakdowns;
}

}  // namespace audit
}  // namespace shard
