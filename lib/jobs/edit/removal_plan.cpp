#include "jobs/edit/removal_plan.h"

#include <algorithm>
#include <deque>

#include "formats/common/text.h"
#include "writer/staging/rebalance.h"

namespace shard {

RemovalPlan::RemovalPlan(const LockedDataset& dataset, KeyList& list, bool level,
                         RemoveResult& receipt)
    : of_shards(dataset.set().shards.size()),
      skipped_by_reason(dataset.manifest().skipped_by_reason),
      dataset_(dataset) {
  find_samples(list, receipt);
  dataset.for_each_skip([&](std::string_view line) {
    const std::optional<Skip> skip = mention_in(line, list);
    if (!skip) return;
    ++receipt.removed_mentions;
    const auto counted = skipped_by_reason.find(skip->reason);
    if (counted != skipped_by_reason.end() && --counted->second == 0)
      skipped_by_reason.erase(counted);
  });
  const std::vector<ShardEntry>& shards = dataset.manifest().shards;
  for (std::size_t first = 0, end = 0; first < shards.size(); first = end) {
    while (end < shards.size() && shards[end].split == shards[first].split) ++end;
    share_out(first, end, level);
  }
}

std::optional<Skip> RemovalPlan::mention_in(std::string_view line, KeyList& list) const {
  std::optional<Skip> skip = parse_skip(line);
  if (!skip) return std::nullopt;
  std::vector<std::string> names = skip->files;
  names.insert(names.end(), {skip->path, skip->key});
  const auto is_named = [&](const std::string& name) {
    return !name.empty() && (list.matches(name) || removed_names_.contains(name));
  };
  return std::ranges::count_if(names, is_named) > 0 ? skip : std::nullopt;
}

void RemovalPlan::find_samples(KeyList& list, RemoveResult& receipt) {
  std::mutex mutex;
  std::map<std::pair<std::size_t, std::uint64_t>, std::string> found;
  std::vector<std::set<std::string, std::less<>>> fields(of_shards.size());
  dataset_.for_each_sample([&](std::size_t shard, const ScannedSample& sample) {
    std::vector<std::string> names{std::string(sample.key)};
    for (std::size_t i = 0; i < sample.members.size(); ++i) names.push_back(sample.source_of(i));
    if (std::ranges::count_if(names, [&](const std::string& name) { return list.matches(name); }) ==
        0) {
      ++of_shards[shard].left;
      for (const ScannedMember& member : sample.members) fields[shard].emplace(member.field);
      return;
    }
    of_shards[shard].removed.insert(sample.offset);
    const std::scoped_lock lock(mutex);
    found.emplace(std::pair(shard, sample.offset), sample.key);
    for (const std::string& name : names) removed_names_.insert(valid_utf8(name));
  });
  for (auto& [place, key] : found)
    receipt.removed.push_back({std::move(key), dataset_.manifest().shards[place.first].name});
  for (const auto& own : fields) kept_fields.insert(own.begin(), own.end());
}

/// Readers count our shards from 0, so the last ones fill the place of any that are emptied.
std::vector<std::uint64_t> RemovalPlan::final_counts(std::vector<std::uint64_t> counts,
                                                     bool level) const {
  std::uint64_t total = 0;
  for (const std::uint64_t count : counts) total += count;
  if (level) return balanced_counts(counts, std::min<std::uint64_t>(counts.size(), total), false);
  for (std::size_t hole = 0, end = counts.size(); hole < end && !dataset_.manifest().is_adopted;) {
    if (counts[hole] > 0) {
      ++hole;
    } else {
      std::swap(counts[hole], counts[--end]);
    }
  }
  return counts;
}

/// A shard keeps its first samples. The others go to the shards that lack some.
void RemovalPlan::share_out(std::size_t first, std::size_t end, bool level) {
  std::vector<std::uint64_t> counts;
  for (std::size_t i = first; i < end; ++i) counts.push_back(of_shards[i].left);
  counts = final_counts(std::move(counts), level);
  std::deque<std::pair<std::size_t, std::uint64_t>> lacks;
  for (std::size_t i = first; i < end; ++i) {
    ShardEdit& fate = of_shards[i];
    fate.count = counts[i - first];
    fate.shares = {{i, std::min(fate.left, fate.count)}};
    if (fate.count > fate.left) lacks.emplace_back(i, fate.count - fate.left);
  }
  for (std::size_t i = first; i < end; ++i) {
    for (std::uint64_t surplus = of_shards[i].left - of_shards[i].shares[0].second; surplus > 0;) {
      const std::uint64_t moved = std::min(surplus, lacks.front().second);
      of_shards[i].shares.emplace_back(lacks.front().first, moved);
      surplus -= moved;
      if ((lacks.front().second -= moved) == 0) lacks.pop_front();
    }
  }
}

}  // namespace shard
