// Implements LoaderFeed: indexes the shards, chooses the ranks, and joins the scans with the tally.
#include "jobs/bench/feed/loader_feed.h"

#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "base/wording.h"

namespace shard {
namespace {

/// With --duration, indexing ends after as long as the run, which cannot read more, but not sooner.
constexpr double min_indexing_seconds = 10;
constexpr std::size_t max_first_keys = 16;

bool has_stored_index(const ShardFile& shard) {
  return shard.recorded != nullptr && file_type(shard.index_path()) != FileType::missing;
}

/// `amount` x `part` / `whole`, rounded down.
std::uint64_t share_of(std::uint64_t amount, std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<std::uint64_t>(__uint128_t{amount} * part / whole);
}

/// A sample's share of its shard's file. The shares of a shard add up to the file.
std::uint64_t stored_bytes_of(const loading::SampleRef& ref, const ShardEntry& shard) {
  const Index* index = ref.chunk->index.get();
  if (index == nullptr) return shard.bytes / shard.samples;
  const auto before = [&](std::size_t sample) {
    return share_of(shard.bytes, index->start_of(sample), index->start_of(index->samples()));
  };
  return before(ref.sample + 1) - before(ref.sample);
}

}  // namespace

bool RunHistory::has_loaders() const { return feed != nullptr && feed->plan(); }

LoaderFeed::LoaderFeed(const BenchSetup& setup, RunHistory& history, FindingLog& findings)
    : setup_(setup),
      history_(history),
      findings_(findings),
      built_(setup.job.memory_for(memory_share::indexes)),
      catalog_(make_catalog()),
      ledger_(catalog_->manifest(), findings) {
  if (catalog_->samples() > 0) choose_plan();
  if (plan_ && setup.devices.decode == Decode::gpu) cuda_decoders_ = {setup, datasets(), *plan_};
}

std::shared_ptr<const Catalog> LoaderFeed::make_catalog() {
  const std::vector<ShardFile>& shards = setup_.set.shards;
  const std::optional<double> duration = setup_.options.duration_seconds;
  ScanPlan plan{.step = "indexing",
                .seconds = std::max(duration.value_or(HUGE_VAL), min_indexing_seconds)};
  Manifest manifest;
  for (std::size_t number = 0; number < shards.size(); ++number) {
    const ShardFile& shard = shards[number];
    const bool is_indexed = has_stored_index(shard);
    manifest.shards.push_back(is_indexed ? *shard.recorded : ShardEntry{.type = shard.type});
    is_unindexed_.push_back(!is_indexed);
    if (!is_indexed) plan.shards.push_back(number);
  }
  scans_ = scan_shards(setup_, history_, plan, &built_);
  scanned_before_ = scans_.size();
  for (const auto& [number, scan] : scans_) {
    if (scan.indexed_samples == 0) continue;
    ShardEntry& entry = manifest.shards[number];
    entry.samples = scan.indexed_samples;
    entry.bytes = scan.stored_bytes;
    entry.uncompressed_bytes = scan.uncompressed_bytes;
  }

  const auto index_of = [this, &shards](std::size_t number) {
    const ShardFile& shard = shards[number];
    std::optional<Index> index = built_.find(number);
    if (!index) index = load_index(shard.index_folder(), *shard.recorded);
    if (!index) throw changed_while_read(shard.index_path(), 0);
    return std::move(*index);
  };
  return std::make_shared<const Catalog>(
      setup_.options.inputs.front(), std::move(manifest),
      Catalog::ShardList{[&shards](std::size_t number) { return shards[number]; }, index_of});
}

void LoaderFeed::choose_plan() {
  const loading::DatasetList& datasets = datasets_.emplace(std::vector{catalog_});
  const auto plan_for = [&](std::uint64_t ranks) {
    return plan_loaders(setup_, datasets, ranks, built_.memory_bytes());
  };
  if (const std::uint64_t gpus = setup_.workload.gpus(); gpus > 0 && gpus <= max_emulated_ranks) {
    plan_ = plan_for(gpus);
    if (plan_->fits) return;
    if (plan_->least_bytes > setup_.loader_memory_bytes()) missing_memory_ = plan_->least_bytes;
  }
  // One rank for each real GPU, unless padding would then make a pass longer than the data.
  plan_ = plan_for(std::max<std::size_t>(setup_.devices.gpus.size(), 1));
  if (!plan_->fits || plan_->options.sampler.remainder != Remainder::keep) plan_ = plan_for(1);
  if (plan_->fits) return;
  require_usage(setup_.devices.decode == Decode::none,
                "loading and decoding these samples needs {} of memory, which is over the limit. "
                "Pass <memory {}M> or more",
                byte_size(plan_->least_bytes), divide_up(plan_->least_bytes, 1 << 20));
  plan_.reset();
}

std::uint64_t LoaderFeed::begin_run() {
  ledger_.begin_run();
  first_keys_.clear();
  first_epoch_ = next_epoch_++;
  return first_epoch_;
}

void LoaderFeed::begin_epoch(std::uint64_t number, const loading::LoadedBatch& batch) {
  next_epoch_ = number + 1;
  if (number != first_epoch_) return;
  for (const loading::SampleRef& ref : batch.samples) {
    if (first_keys_.size() < max_first_keys && ref.chunk->index) first_keys_.push_back(ref.key());
  }
}

void LoaderFeed::count(std::span<const SampleOutcome> outcomes, DeliverySink& sink) {
  if (outcomes.empty()) return;
  SampleCounts counts;
  std::uint64_t stored_bytes = 0;
  std::uint64_t link_bytes = 0;
  for (const SampleOutcome& outcome : outcomes) {
    const loading::SampleRef& ref = *outcome.ref;
    stored_bytes += stored_bytes_of(ref, catalog_->manifest().shards[ref.chunk->shard]);
    const bool is_intact = !outcome.failure && ref.fault() == nullptr;
    ++(is_intact ? counts.intact : counts.damaged);
    if (is_intact) link_bytes += outcome.link_bytes;
  }
  sink.count_read(stored_bytes, counts);
  sink.count_delivered(counts.intact, setup_.devices.decode == Decode::none ? 0 : link_bytes);
  setup_.job.advance(0, stored_bytes);
  ledger_.add(outcomes);
}

std::uint64_t LoaderFeed::stored_bytes_for(std::uint64_t uncompressed_bytes) const {
  std::uint64_t all = 0;
  for (const ShardEntry& shard : catalog_->manifest().shards) all += shard.uncompressed_bytes;
  // A tar's last bytes belong to no sample, and are not read.
  return std::min(share_of(uncompressed_bytes, catalog_->manifest().bytes(), all),
                  uncompressed_bytes);
}

void LoaderFeed::scan_loaded_shards() {
  ScanPlan plan{.step = "checking the shards that were read",
                .seconds = 2 * setup_.workload.schedule.probe_seconds};
  std::vector<std::size_t> partly_read;
  for (std::size_t number = 0; number < setup_.set.shards.size(); ++number) {
    const LoadedShard& loaded = ledger_.shard(number);
    const std::uint64_t samples = catalog_->manifest().shards[number].samples;
    if (is_unindexed_[number]) continue;
    if (loaded.seen == samples || loaded.unreadable > 0) {
      plan.shards.push_back(number);
    } else if (loaded.seen > 0) {
      partly_read.push_back(number);
    }
  }
  plan.required = plan.shards.size();
  plan.shards.insert(plan.shards.end(), partly_read.begin(), partly_read.end());
  scans_.merge(scan_shards(setup_, history_, plan, nullptr));
}

FeedTotals LoaderFeed::settle(RunResult& main_run) {
  scan_loaded_shards();
  FeedTotals totals;
  std::uint64_t retracted = 0;
  std::uint64_t left_out = 0;
  for (std::size_t number = 0; number < setup_.set.shards.size(); ++number) {
    const LoadedShard& loaded = ledger_.shard(number);
    const auto found = scans_.find(number);
    const ShardScan scan = found == scans_.end() ? ShardScan() : found->second;
    const std::uint64_t samples = catalog_->manifest().shards[number].samples;
    const bool has_built_index = is_unindexed_[number];
    if (scan.finished && loaded.seen == samples) ++totals.shards_covered;
    totals.corrupt_samples +=
        scan.finished ? std::min(loaded.corrupt, scan.counts.intact) : loaded.corrupt;
    if (loaded.unreadable > 0 && (!scan.has_errors || has_built_index)) {
      // An intermittent error is still an error.
      findings_.add(as_finding(*loaded.first_read_fault, "checksum_mismatch"));
      totals.corrupt_samples += loaded.unreadable;
    }
    // The samples that a truncated shard has lost count too.
    const std::uint64_t damaged =
        scan.finished ? samples - std::min(scan.counts.intact, samples) : scan.counts.damaged;
    if (has_built_index) {
      left_out += scan.counts.damaged;
    } else if (damaged > loaded.unreadable) {
      const std::uint64_t usable =
          samples - loaded.unreadable - loaded.corrupt - loaded.undecodable;
      retracted +=
          share_of(loaded.delivered, std::min(damaged - loaded.unreadable, usable), usable);
    }
    main_run.stage_seconds.verify += scan.verify_seconds / static_cast<double>(setup_.scan.workers);
  }
  retracted = std::min(retracted, main_run.samples);
  main_run.samples -= retracted;
  main_run.rejected += retracted + share_of(left_out, main_run.samples_read, catalog_->samples());
  return totals;
}

}  // namespace shard
