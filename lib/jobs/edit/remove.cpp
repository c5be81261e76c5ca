// remove: the pack pipeline, for only those shards that lose or gain a sample.
#include <fmt/format.h>
#include <shard/edit.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "io/sort/sorter.h"
#include "jobs/convert/shard_lister.h"
#include "jobs/edit/removal_plan.h"
#include "pipeline/output_format.h"
#include "pipeline/write_job.h"

namespace shard {
namespace {

class Removal final : public SampleSource {
 public:
  Removal(const PlanContext& context, const LockedDataset& dataset, KeyList& list,
          RemovalPlan& fates)
      : dataset_(dataset),
        fates_(fates),
        ordered_(context.job, context.scratch,
                 context.job.memory_for(memory_share::shard_sample_sort)) {
    dataset.for_each_skip([&](std::string_view line) {
      if (!fates.mention_in(line, list)) context.skips.add_line(line);
    });
    std::vector<std::size_t> givers;
    for (std::size_t i = 0; i < fates.of_shards.size(); ++i) {
      if (fates.of_shards[i].is_concerned() && fates.of_shards[i].left > 0) givers.push_back(i);
    }
    ShardLister(context, dataset.set(), {}).list(givers, [this](auto&&... sample) {
      route(sample...);
    });
  }

  void describe(Plan& plan) override {
    BaseDataset& base = plan.base.emplace(
        BaseDataset{dataset_.manifest(), {fates_.kept_fields.begin(), fates_.kept_fields.end()}});
    base.manifest.skipped_by_reason = fates_.skipped_by_reason;
    base.is_removal = true;
    for (std::size_t i = 0; i < fates_.of_shards.size(); ++i) {
      const ShardEdit& fate = fates_.of_shards[i];
      const ShardEntry& old = dataset_.manifest().shards[i];
      if (fate.is_concerned()) base.retired.insert(old.name);
      if (fate.is_concerned() && fate.count > 0)
        plan.shards.push_back({{old.name, old.split, fate.count}});
    }
    plan.classes = dataset_.manifest().classes;
    plan.reads_shards = true;
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    constexpr std::size_t order_bytes = 4 + 4 + 8;
    PlannedSample sample;
    ordered_.drain([&](std::string_view record) {
      parse_sample(record.substr(order_bytes), sample);
      visit(sample);
    });
  }

 private:
  void route(std::size_t shard, std::uint64_t offset, const PlannedSample& sample) {
    ShardEdit& fate = fates_.of_shards[shard];
    if (fate.removed.contains(offset)) return;
    auto& [taker, room] =
        *std::ranges::find_if(fate.shares, [](const auto& share) { return share.second > 0; });
    --room;
    std::string record;
    put_big_endian(record, static_cast<std::uint32_t>(taker));
    put_big_endian(record, static_cast<std::uint32_t>(taker == shard ? 0 : shard + 1));
    put_big_endian(record, offset);
    put_sample(record, sample);
    ordered_.add(record);
  }

  const LockedDataset& dataset_;
  RemovalPlan& fates_;
  Sorter ordered_;
};

/// Its index tells of its samples alone, and only those would be written again.
void require_only_samples(Job& job, ShardFile shard) {
  shard.recorded = nullptr;
  const std::unique_ptr<Engine> engine = make_inline_engine();
  FindingLog found;
  scan_shard(job, {.engine = engine.get()}, BlockRing(1, 256 << 10), shard, found, {});
  for (const Finding& finding : found.findings().listed) {
    if (finding.code != "ignored_member") continue;
    throw Error(ErrorKind::usage, finding.where,
                "it holds a member of no sample, which rewriting it would lose; `shardpack "
                "convert` the dataset first");
  }
}

PackOptions options_for_rewriting(Job& job, const LockedDataset& dataset, const RemovalPlan& fates,
                                  const Path& folder) {
  PackOptions options =
      settled({.sources = {folder}, .output = folder}, Order::keep, ImageMode::trust);
  std::optional<ShardType> type;
  for (std::size_t i = 0; i < fates.of_shards.size(); ++i) {
    if (!fates.of_shards[i].is_concerned()) continue;
    const ShardFile& shard = dataset.set().shards[i];
    if (dataset.manifest().is_adopted) require_only_samples(job, shard);
    if (!type) options.target = dataset.target_like(i);
    if (std::exchange(type, shard.type).value_or(shard.type) == shard.type) continue;
    throw Error(
        ErrorKind::usage, shard.at(),
        "it is compressed otherwise than the other shards; `shardpack convert` the dataset first");
  }
  validate(options.target);
  return options;
}

void add_findings(const LockedDataset& dataset, const Path& keys_file, RemoveResult& receipt) {
  FindingLog findings;
  for (const std::string& line : receipt.not_found) {
    findings.add(Severity::warning, "unknown_key", {.path = keys_file, .key = line},
                 "no sample has this key or source path");
  }
  if (receipt.is_uneven) findings.add(uneven_shards_warning());
  if (dataset.manifest().is_adopted) {
    findings.add(
        Severity::warning, "other_files", {.path = dataset.set().folder},
        "other tools' files beside the shards, such as img2dataset's tables, were not changed, "
        "and may still mention these samples");
  }
  receipt.findings = findings.findings();
}

void require_matches(const RemoveOptions& options, const LockedDataset& dataset,
                     const KeyList& list, const RemoveResult& receipt) {
  if (list.size() > 0 && receipt.not_found.size() == list.size() && !options.rebalance &&
      !dataset.has_completed_another()) {
    throw Error(
        ErrorKind::data, {.path = options.keys_file},
        fmt::format("no line of it, such as '{}', is a key or a source path in {}, so nothing was "
                    "changed; `shardpack ls --long` shows how they are spelled",
                    receipt.not_found.front(), options.dataset.native()));
  }
  if (receipt.removed.size() == receipt.dataset.samples)
    throw_usage_error(options.dataset, "no sample would be left; delete the folder instead");
}

void add_shards(const LockedDataset& dataset, const RemovalPlan& fates, RemoveResult& receipt) {
  DatasetInfo after;
  for (std::size_t i = 0; i < fates.of_shards.size(); ++i) {
    const ShardEdit& fate = fates.of_shards[i];
    const ShardEntry& shard = dataset.manifest().shards[i];
    if (fate.count > 0) after.shards.push_back({shard.name, shard.split, fate.count});
    if (fate.is_concerned())
      (fate.count > 0 ? receipt.rewritten_shards : receipt.deleted_shards).push_back(shard.name);
  }
  receipt.is_uneven = is_uneven(after);
}

}  // namespace

RemoveResult remove_samples(const RemoveOptions& options, const Runtime& runtime) {
  Job job(runtime);
  KeyList list(job, options.keys_file);
  LockedDataset dataset(job, options.dataset, options.dry_run);
  RemoveResult receipt{.dataset = describe(dataset.manifest())};
  job.begin_step("searching");
  RemovalPlan fates(dataset, list, options.rebalance, receipt);
  receipt.not_found = list.not_found();
  require_matches(options, dataset, list, receipt);
  add_shards(dataset, fates, receipt);
  const bool changes = receipt.removed_mentions > 0 || !receipt.rewritten_shards.empty() ||
                       !receipt.deleted_shards.empty();
  if (changes && !options.dry_run) {
    const auto source = [&](const PlanContext& context) {
      return std::make_unique<Removal>(context, dataset, list, fates);
    };
    receipt.dataset =
        run_write_job(job, options_for_rewriting(job, dataset, fates, options.dataset),
                      sources_of(dataset.set()), {source, {}, true}, dataset.output())
            .dataset;
  }
  add_findings(dataset, options.keys_file, receipt);
  receipt.seconds = job.seconds();
  return receipt;
}

}  // namespace shard
