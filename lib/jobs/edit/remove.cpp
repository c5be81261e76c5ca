// The remove job: rewrites only those shards that lose or gain a sample.
#include <shard/edit.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "io/sort/sorter.h"
#include "jobs/convert/shard_lister.h"
#include "jobs/edit/removal_plan.h"
#include "pipeline/interrupted_publication.h"
#include "query/query.h"

namespace shard {
namespace {

class RemovalSource final : public SampleSource {
 public:
  RemovalSource(const PlanContext& context, const LockedDataset& dataset, KeyList& list,
                RemovalPlan& removal)
      : removal_(removal),
        ordered_(context.job, context.scratch,
                 context.job.memory_for(memory_share::shard_sample_sort)) {
    dataset.for_each_skip([&](std::string_view line) {
      if (!removal.mention_in(line, list)) context.skips.add_line(line);
    });
    std::vector<std::size_t> affected;
    for (std::size_t i = 0; i < removal.edits.size(); ++i) {
      if (removal.edits[i].is_changed() && removal.edits[i].left > 0) affected.push_back(i);
    }
    ShardLister(context, context.engines, dataset.set(), {})
        .list(affected, [this](auto&&... sample) { route(sample...); });
  }

  SourceDescription describe() override {
    return {.shards = removal_.new_shards,
            .classes = removal_.base.manifest.classes,
            .coalesces_reads = true};
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    PlannedSample sample;
    ordered_.drain([&](std::string_view record) {
      from_record(record, std::uint32_t{}, std::uint32_t{}, std::uint64_t{}, sample);
      visit(sample);
    });
  }

 private:
  void route(std::size_t shard, std::uint64_t offset, const PlannedSample& sample) {
    ShardEdit& edit = removal_.edits[shard];
    if (edit.removed.contains(offset)) return;
    auto& [target, room] =
        *std::ranges::find_if(edit.shares, [](const auto& share) { return share.second > 0; });
    --room;
    const auto own_first = static_cast<std::uint32_t>(target == shard ? 0 : shard + 1);
    ordered_.add(to_record(static_cast<std::uint32_t>(target), own_first, offset, sample));
  }

  RemovalPlan& removal_;
  Sorter ordered_;
};

PackOptions options_for_removal(const LockedDataset& dataset, const RemovalPlan& removal) {
  const auto first = std::ranges::find_if(removal.edits, &ShardEdit::is_changed);
  if (first == removal.edits.end()) {  // only the list of skipped files changes
    const Path& folder = dataset.set().folder;
    return resolve_defaults({.sources = {folder}, .output = folder}, Order::keep, ImageMode::trust);
  }
  const auto like = static_cast<std::size_t>(first - removal.edits.begin());
  dataset.require_rewritable(removal.base.retired, like);
  return dataset.options_for_rewriting(like);
}

/// Null without --where. The receipt lists every sample, so their number is limited as a list's is.
std::shared_ptr<const Catalog> select_for_removal(Job& job, const RemoveOptions& options,
                                                  const LockedDataset& dataset,
                                                  FindingLog& findings) {
  constexpr std::uint64_t receipt_bytes_per_sample = 600;
  if (options.where.empty()) return nullptr;
  const Catalog whole(options.dataset);
  if (whole.manifest() != dataset.manifest()) throw DatasetChangedError(options.dataset);
  auto selected = select_samples(job, whole, options.where, findings);
  if (selected->samples() == 0) {
    findings.add(Severity::warning, "nothing_selected", {.path = options.dataset},
                 "the expression is true for no sample, so none is removed");
  }
  if (selected->samples() * receipt_bytes_per_sample > job.memory_for(memory_share::key_list)) {
    throw_usage_error(options.dataset,
                      message("<where> is true for {}, which are too many to list in memory. Raise "
                              "<memory>, or write the other samples with `shardpack convert`",
                              counted(selected->samples(), "sample")));
  }
  return selected;
}

void add_findings(const LockedDataset& dataset, const KeyList& list,
                  const InterruptedPublication& interrupted, FindingLog& findings,
                  RemoveResult& result) {
  findings.add(dataset.findings());
  if (interrupted.is_completed()) findings.add(interrupted.warning());
  list.report_not_found(findings);
  if (result.is_uneven) findings.add(uneven_shards_warning());
  if (dataset.manifest().is_adopted) {
    findings.add(Severity::warning, "other_files", {.path = dataset.set().folder},
                 "other tools' files next to the shards, such as img2dataset's tables, were not "
                 "changed. They may still mention the removed samples");
  }
  result.findings = findings.findings();
}

void require_matches(const RemoveOptions& options, const KeyList& list, const RemoveResult& result,
                     bool may_repeat) {
  if (list.size() > 0 && result.not_found.size() == list.size() && !options.rebalance &&
      !may_repeat) {
    throw list.nothing_matches(options.dataset);
  }
  if (result.removed.size() == result.dataset.samples)
    throw_usage_error(options.dataset,
                      "this would remove every sample. Delete the dataset folder instead");
}

RemoveResult remove_listed(Job& job, const RemoveOptions& options, KeyList& list,
                           const InterruptedPublication& interrupted) {
  LockedDataset dataset(job, options.dataset, options.dry_run);
  RemoveResult result{.dataset = describe(dataset.manifest())};
  FindingLog findings;
  const std::shared_ptr<const Catalog> selected =
      select_for_removal(job, options, dataset, findings);
  job.begin_step("searching");
  RemovalPlan removal(dataset, list, selected.get(), options.rebalance, result);
  result.not_found = list.not_found();
  require_matches(options, list, result, interrupted.is_completed());
  add_findings(dataset, list, interrupted, findings, result);
  if (job.is_strict()) require_no_warning(result.findings, "nothing was removed");
  const bool changes = result.removed_mentions > 0 || !removal.base.retired.empty();
  if (changes && !options.dry_run) {
    const auto source = [&](const PlanContext& context) {
      return std::make_unique<RemovalSource>(context, dataset, list, removal);
    };
    const PackOptions rewriting = options_for_removal(dataset, removal);
    const WriteJob write_job{source, {}, &removal.base};
    result.dataset =
        run_write_job(job, rewriting, sources_of(dataset.set()), write_job, dataset.output())
            .dataset;
  }
  result.seconds = job.seconds();
  return result;
}

}  // namespace

RemoveResult remove_samples(const RemoveOptions& options, const Runtime& runtime) {
  Job job(runtime);
  require_usage(options.where.empty() || options.keys_file.empty(),
                "<where> and <keys> both choose the samples to remove. Use one at a time");
  KeyList list(job, options.keys_file);
  const InterruptedPublication interrupted(options.dataset);
  return interrupted.reported_by([&] { return remove_listed(job, options, list, interrupted); });
}

}  // namespace shard
