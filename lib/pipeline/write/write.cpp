// The write step: waits until source changes would be noticed, and writes the missing shards.
#include "pipeline/write/write.h"

#include <algorithm>
#include <thread>

#include "media/image/image_processor.h"
#include "pipeline/output_format.h"
#include "pipeline/write/shard_worker.h"

namespace shard {
namespace {

FileProbe probe_of(const PipelineContext& context, const PlannedMember& member) {
  if (member.range.is_loose()) return {context.sources[member.source].folder.get(), member.path};
  // Probe the middle, since listing an archive has brought its members' ends into the cache.
  const std::uint64_t middle = member.range.offset + (member.size / 2);
  const Container& container = context.containers[member.range.container];
  if (container.path.empty()) return {container.file.get(), "", middle};
  return {context.sources[container.source].folder.get(), container.path, middle};
}

/// The plan is shuffled, so its first files are a fair sample of all.
std::vector<FileProbe> typical_files(const PipelineContext& context, const Plan& plan,
                                     const PlannedShard& first) {
  constexpr std::size_t count = 24;
  std::vector<FileProbe> files;
  RecordFile::RangeReader records(*plan.samples, first.begin, plan.samples->size());
  PlannedSample sample;
  while (const auto record = files.size() < count ? records.next() : std::nullopt) {
    from_record(*record, sample);
    const auto stored_bytes = [](const PlannedMember& member) {
      return member.is_generated() ? 0 : member.size + 1;
    };
    const PlannedMember& largest = *std::ranges::max_element(sample.members, {}, stored_bytes);
    if (largest.is_generated()) break;
    files.push_back(probe_of(context, largest));
  }
  return files;
}

/// Whether the shard's AVIF images should go through this process's decoder instead.
bool has_other_avif_decoder(const ShardReceipt& receipt) {
  if (receipt.avif_decoder.empty()) return false;
  const std::string own = image::avif_decoder_version();
  return own != image::no_avif_decoder && own != receipt.avif_decoder;
}

/// Drops the written shards from `shards`, and counts their skips. Deletes the others' leftovers.
void keep_unwritten(Job& job, const StagingDir& staging, const Plan& plan,
                    std::vector<const PlannedShard*>& shards, SkipLog& skips) {
  const std::vector<std::string> begun = list_folder(staging.shards());
  job.run_each(job.threads(), shards.size(), [&](std::size_t i) {
    const Path folder = staging.folder_of(shards[i]->name);
    if (!std::ranges::binary_search(begun, folder.filename().native())) return;
    if (const auto receipt = load_receipt(job, staging, plan, *shards[i], true);
        receipt && !has_other_avif_decoder(*receipt)) {
      skips.add(receipt->skips);
    } else if (!staging.is_sealed()) {  // checked second: finishing seals before it changes a shard
      staging.discard(folder);
      return;
    }
    shards[i] = nullptr;
  });
  std::erase(shards, nullptr);
}

std::uint64_t bytes_of(std::span<const PlannedShard* const> shards) {
  std::uint64_t bytes = 0;
  for (const PlannedShard* shard : shards) bytes += shard->bytes;
  return bytes;
}

std::string write_unwritten(const PipelineContext& context, const StagingDir& staging,
                            const Plan& plan, std::span<const PlannedShard* const> unwritten,
                            SkipLog& skips) {
  context.job.begin_step("writing", bytes_of(unwritten));
  const ReadMethod method =
      choose_read_method(context.engines, typical_files(context, plan, *unwritten.front()));
  const CompatibilityRules rules(context, plan, method);
  const bool has_fixed_columns =
      traits_of(plan.options.target.format).columns >= ColumnRule::nullable;
  MediaStage media(context.job, context.options, context.sources,
                   has_fixed_columns ? plan.columns : std::span<const std::string>(),
                   plan.stages.adds_members);
  const WorkerLayout layout = plan_workers(context.job, unwritten.size(), plan, method,
                                           media.active() && plan.stages.has_media);
  const OutputFormat target =
      make_output_format(plan.options.target, plan.columns, plan.column_plan.shared, plan.classes);
  WorkCounter counter(unwritten.size());
  context.job.run_workers(layout.workers, [&] {
    ShardWorker worker(context, method, layout, media, target);
    while (const auto number = counter.next()) {
      const PlannedShard& shard = *unwritten[*number];
      const Path folder = staging.folder_of(shard.name);
      if (file_type(folder) != FileType::missing) continue;  // another process wrote it
      DraftFolder draft(staging, folder.filename().native());
      ShardLog log(draft.path(), skips);
      CompatibilityCheck compatibility(rules, shard);
      StagedShard staged =
          worker.write(plan, shard, {draft.path(), log, compatibility, staging.remote()});
      compatibility.report(log.findings);
      commit_shard(staging, plan, draft, std::move(staged), log);
    }
  });
  return method.describe();
}

}  // namespace

WriteStats write_shards(const PipelineContext& context, const StagingDir& staging, const Plan& plan,
                        Part part) {
  SkipLog skips;
  skips.add(plan.log.skips);
  std::vector<const PlannedShard*> unwritten = plan.shards_of(part);
  const std::size_t in_part = unwritten.size();
  plan.fetch_shards(staging, part);
  keep_unwritten(context.job, staging, plan, unwritten, skips);
  skips.enforce(plan.options.max_skipped, plan.log.found);
  if (plan.stages.adds_members) skips.refuse_faults();
  WriteStats written{.kept_shards = in_part - unwritten.size()};
  if (!unwritten.empty()) written.io = write_unwritten(context, staging, plan, unwritten, skips);
  sync_folder(staging.shards());
  return written;
}

std::uint64_t digest_sources(const PipelineContext& context, const Plan& plan,
                             std::span<const PlannedShard* const> shards) {
  if (shards.empty()) return 0;
  context.job.begin_step("comparing", bytes_of(shards));
  const ReadMethod method =
      choose_read_method(context.engines, typical_files(context, plan, *shards.front()));
  MediaStage media(context.job, context.options, context.sources);
  const WorkerLayout layout = plan_workers(context.job, shards.size(), plan, method, false);
  const OutputFormat no_target;
  SkipLog skips;
  ShardLog log({}, skips);
  WorkCounter counter(shards.size());
  context.job.run_workers(layout.workers, [&] {
    ShardWorker worker(context, method, layout, media, no_target);
    while (const auto number = counter.next()) worker.read(plan, *shards[*number], log);
  });
  return log.source_digest;
}

void wait_for_mtime_tick(std::uint64_t latest_change) {
  constexpr std::uint64_t second = 1'000'000'000;
  // Linux dates files by a clock that moves every 10 ms at the slowest; Lustre, every second.
  const std::uint64_t tick = (second / 90) + (latest_change % second == 0 ? second : 0);
  const std::uint64_t since = nanoseconds_now() - latest_change;
  if (since < tick) std::this_thread::sleep_for(std::chrono::nanoseconds(tick - since));
}

}  // namespace shard
