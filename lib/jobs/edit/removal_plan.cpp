// Finds the listed samples, and redistributes the others among the shards of each split.
#include "jobs/edit/removal_plan.h"

#include <algorithm>
#include <deque>

#include "formats/common/text.h"
#include "writer/staging/rebalance.h"

namespace shard {
namespace {

/// The key, and then the source paths.
std::vector<std::string> names_of(const ScannedSample& sample) {
  std::vector<std::string> names{std::string(sample.key)};
  for (std::size_t i = 0; i < sample.members.size(); ++i) names.push_back(sample.source_of(i));
  return names;
}

std::vector<std::string> names_of(const Skip& skip) {
  std::vector<std::string> names = skip.files;
  names.insert(names.end(), {skip.path, skip.key});
  return names;
}

void claim_exact_names(const LockedDataset& dataset, KeyList& list) {
  dataset.for_each_sample([&](std::size_t, const ScannedSample& sample) {
    for (const std::string& name : names_of(sample)) list.claim(name);
  });
  dataset.for_each_skip([&](std::string_view line) {
    for (const std::string& name : names_of(parse_skip(line).value_or(Skip()))) list.claim(name);
  });
}

}  // namespace

RemovalPlan::RemovalPlan(const LockedDataset& dataset, KeyList& list, const Catalog* selected,
                         bool rebalances, RemoveResult& result)
    : edits(dataset.set().shards.size()),
      base{.manifest = dataset.manifest(), .change = BaseChange::removes_samples},
      dataset_(dataset) {
  if (list.has_ambiguous_lines()) claim_exact_names(dataset, list);
  find_samples(list, selected, result);
  dataset.for_each_skip([&](std::string_view line) {
    const std::optional<Skip> skip = mention_in(line, list);
    if (!skip) return;
    ++result.removed_mentions;
    auto& by_reason = base.manifest.skipped_by_reason;
    const auto counted = by_reason.find(skip->reason);
    if (counted != by_reason.end() && --counted->second == 0) by_reason.erase(counted);
  });
  const std::vector<ShardEntry>& shards = dataset.manifest().shards;
  for (std::size_t first = 0, end = 0; first < shards.size(); first = end) {
    while (end < shards.size() && shards[end].split == shards[first].split) ++end;
    redistribute(first, end, rebalances);
  }
  DatasetInfo after;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const ShardInfo shard{shards[i].name, shards[i].split, edits[i].count};
    if (shard.samples > 0) after.shards.push_back(shard);
    if (!edits[i].is_changed()) continue;
    base.retired.insert(shard.name);
    (shard.samples > 0 ? result.rewritten_shards : result.deleted_shards).push_back(shard.name);
    if (shard.samples > 0) new_shards.push_back({shard});
  }
  result.is_uneven = is_uneven(after);
}

std::optional<Skip> RemovalPlan::mention_in(std::string_view line, KeyList& list) const {
  std::optional<Skip> skip = parse_skip(line);
  if (!skip) return std::nullopt;
  const std::vector<std::string> names = names_of(*skip);
  const auto is_named = [&](const std::string& name) {
    return !name.empty() && (list.matches(name) || removed_names_.contains(name));
  };
  return std::ranges::count_if(names, is_named) > 0 ? skip : std::nullopt;
}

void RemovalPlan::find_samples(KeyList& list, const Catalog* selected, RemoveResult& result) {
  std::mutex mutex;
  std::map<std::pair<std::size_t, std::uint64_t>, std::string> found;
  std::vector<std::set<std::string, std::less<>>> fields(edits.size());
  dataset_.for_each_sample([&](std::size_t shard, const ScannedSample& sample) {
    const std::vector<std::string> names = names_of(sample);
    const auto is_listed = [&](const std::string& name) { return list.matches(name); };
    const std::size_t number = edits[shard].left + edits[shard].removed.size();
    if (selected != nullptr ? !selected->has(shard, number)
                            : std::ranges::count_if(names, is_listed) == 0) {
      ++edits[shard].left;
      for (const ScannedMember& member : sample.members) fields[shard].emplace(member.field);
      return;
    }
    edits[shard].removed.insert(sample.offset);
    const std::scoped_lock lock(mutex);
    found.emplace(std::pair(shard, sample.offset), sample.key);
    for (const std::string& name : names) removed_names_.insert(valid_utf8(name));
  });
  for (auto& [location, key] : found)
    result.removed.push_back({std::move(key), dataset_.manifest().shards[location.first].name});
  std::set<std::string> kept;
  for (const auto& own : fields) kept.insert(own.begin(), own.end());
  base.kept_fields.assign(kept.begin(), kept.end());
}

/// Readers expect shard numbers without gaps, so the last shards replace any that are emptied.
std::vector<std::uint64_t> RemovalPlan::final_counts(std::vector<std::uint64_t> counts,
                                                     bool rebalances) const {
  std::uint64_t total = 0;
  for (const std::uint64_t count : counts) total += count;
  if (rebalances)
    return balanced_counts(counts, std::min<std::uint64_t>(counts.size(), total), false);
  for (std::size_t hole = 0, end = counts.size(); hole < end && !dataset_.manifest().is_adopted;) {
    if (counts[hole] > 0) {
      ++hole;
    } else {
      std::swap(counts[hole], counts[--end]);
    }
  }
  return counts;
}

/// A shard keeps its first samples. Its surplus goes to the shards that are short.
void RemovalPlan::redistribute(std::size_t first, std::size_t end, bool rebalances) {
  std::vector<std::uint64_t> counts;
  for (std::size_t i = first; i < end; ++i) counts.push_back(edits[i].left);
  counts = final_counts(std::move(counts), rebalances);
  std::deque<std::pair<std::size_t, std::uint64_t>> lacks;
  for (std::size_t i = first; i < end; ++i) {
    ShardEdit& edit = edits[i];
    edit.count = counts[i - first];
    edit.shares = {{i, std::min(edit.left, edit.count)}};
    if (edit.count > edit.left) lacks.emplace_back(i, edit.count - edit.left);
  }
  for (std::size_t i = first; i < end; ++i) {
    for (std::uint64_t surplus = edits[i].left - edits[i].shares[0].second; surplus > 0;) {
      const std::uint64_t moved = std::min(surplus, lacks.front().second);
      edits[i].shares.emplace_back(lacks.front().first, moved);
      surplus -= moved;
      if ((lacks.front().second -= moved) == 0) lacks.pop_front();
    }
  }
}

}  // namespace shard
