// Chooses each split's final sample counts, and has the writer move samples to match them.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/wording.h"
#include "pipeline/finish/finish.h"
#include "pipeline/output_format.h"
#include "writer/staging/rebalance.h"

namespace shard {
namespace {

/// The number of samples that each shard of one split is to end with.
std::vector<std::uint64_t> final_counts(const PackOptions& options, std::string_view split,
                                        std::vector<std::uint64_t> counts) {
  if (!shard_type_of(options.target).is_uncompressed_tar()) return counts;
  const bool even = is_evened(options, split);
  if (options.order == Order::shuffle) {
    const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    return balanced_counts(counts, fit_shard_count(options, counts.size(), total), even);
  }
  // Moving samples would break their order, so shards can only be truncated.
  if (even) {
    std::uint64_t least = std::ranges::max(counts);
    for (const std::uint64_t count : counts) least = count > 0 ? std::min(least, count) : least;
    for (std::uint64_t& count : counts) count = std::min(count, least);
  }
  return counts;
}

/// In a store, each shard that changes is downloaded and uploaded again. Returns whether that would
/// more than double the job's traffic, and the user has not asked for equal shards.
bool costs_too_much(const PackOptions& options, std::span<const StagedShard> shards,
                    std::span<const std::uint64_t> counts) {
  if (!is_url(options.output) || is_evened(options, shards.front().entry.split)) return false;
  std::uint64_t all = 0;
  std::uint64_t changed = 0;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    all += shards[i].entry.bytes;
    changed += shards[i].entry.samples != counts[i] ? shards[i].entry.bytes : 0;
  }
  return 2 * changed > (std::ranges::all_of(options.sources, is_url) ? 2 * all : all);
}

void warn_of_imbalance(const PackOptions& options, const std::string& split,
                       std::vector<std::uint64_t> counts, FindingLog& findings,
                       bool is_for_cost = false) {
  std::erase(counts, 0);
  if (counts.empty()) return;
  if (const auto [least, most] = std::ranges::minmax(counts); most - least > 1) {
    findings.add(
        Severity::warning, "uneven_shards", {},
        fmt::format("the {} shards have from {} to {} samples each, because some samples were "
                    "skipped. {}",
                    split, with_commas(least), with_commas(most),
                    is_for_cost
                        ? "Rebalancing them in the store would have more than doubled the traffic. "
                          "Fix the skipped files, or run `shardpack remove DS --rebalance`"
                        : "Only shuffled, uncompressed tars are rebalanced automatically. Fix "
                          "the skipped files, or run `shardpack convert` on the result"));
  }
  if (counts.size() % reader_count(options) != 0) {
    findings.add(
        Severity::warning, "fewer_shards", {},
        fmt::format(
            "the split {} has only {}, which cannot be divided equally among {} (ranks x workers)",
            split, counted(counts.size(), "shard"), counted(reader_count(options), "reader")));
  }
}

Skip evened_out_of(const Index& index, std::size_t sample) {
  Skip skip = evened_out();
  skip.key = index.key(sample);
  for (const std::size_t member : index.members_of(sample)) {
    std::string source = index.source(sample, member);
    if (!source.empty()) skip.files.push_back(std::move(source));
  }
  skip.path = skip.files.empty() ? skip.key : skip.files.front();
  return skip;
}

/// Calls `visit` with each split's name, its first shard and its shards' final sample counts.
template <class Count, class Visit>
void for_each_split(const Plan& plan, Count count_of, Visit visit) {
  for (std::size_t first = 0, end = 0; first < plan.shards.size(); first = end) {
    const std::string& split = plan.shards[first].split;
    std::vector<std::uint64_t> counts;
    for (; end < plan.shards.size() && plan.shards[end].split == split; ++end) {
      counts.push_back(count_of(end));
    }
    visit(split, first, final_counts(plan.options, split, std::move(counts)));
  }
}

}  // namespace

std::vector<StagedShard> balance(Job& job, const StagingDir& staging, const Plan& plan,
                                 std::vector<StagedShard> shards, ReceiptTotals& totals,
                                 bool warns) {
  // Each worker holds the index that it reads, and the one that it builds.
  const std::size_t workers = std::clamp<std::size_t>(
      job.memory_for(memory_share::rebalancing) / (2 * plan.index_memory() + (2 << 20)), 1,
      std::min(job.threads(), descriptor_allowance() / 2 + 1));
  const auto balance_split = [&](const std::string& split, std::size_t first,
                                 std::vector<std::uint64_t> counts) {
    const std::span split_shards = std::span(shards).subspan(first, counts.size());
    const bool stays = costs_too_much(plan.options, split_shards, counts);
    for (std::size_t i = 0; stays && i < counts.size(); ++i)
      counts[i] = split_shards[i].entry.samples;
    // --even drops less than one sample per shard. Any further drops happen because bad samples
    // left ordered shards uneven, so they count against --max-skipped.
    std::size_t dropped = 0;
    rebalance_shards(job, workers, staging, split_shards, counts,
                     [&](const Index& index, std::size_t sample) {
                       const Skip skip = evened_out_of(index, sample);
                       ++dropped < split_shards.size() ? totals.skips.add_filtered(skip)
                                                       : totals.skips.add_fault(skip);
                     });
    if (warns) warn_of_imbalance(plan.options, split, counts, totals.findings, stays);
  };
  for_each_split(plan, [&](std::size_t i) { return shards[i].entry.samples; }, balance_split);
  std::erase_if(shards, [](const StagedShard& shard) { return shard.entry.samples == 0; });
  return shards;
}

std::vector<ShardEntry> planned_balance(const Plan& plan, ReceiptTotals& totals) {
  std::vector<ShardEntry> entries;
  const auto predict_split = [&](const std::string& split, std::size_t first,
                                 const std::vector<std::uint64_t>& counts) {
    warn_of_imbalance(plan.options, split, counts, totals.findings);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const PlannedShard& shard = plan.shards[first + i];
      ShardEntry& entry =
          entries.emplace_back(ShardEntry{shard.name, split, counts[i], shard.bytes});
      entry.type = shard_type_of(plan.options.target);
      if (counts[i] == shard.samples) continue;
      // Planned counts differ by one at most, so this is --even dropping the last sample.
      RecordFile::RangeReader records = plan.samples_of(shard);
      PlannedSample last;
      while (const auto record = records.next()) from_record(*record, last);
      totals.skips.add_filtered(last.skipped(evened_out()));
      entry.bytes -= last.tar_bytes();
    }
  };
  for_each_split(plan, [&](std::size_t i) { return plan.shards[i].samples; }, predict_split);
  return entries;
}

}  // namespace shard
