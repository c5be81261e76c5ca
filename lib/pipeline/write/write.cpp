#include "pipeline/write/write.h"

#include <algorithm>
#include <thread>

#include "pipeline/output_format.h"
#include "pipeline/write/shard_worker.h"

namespace shard {
namespace {

/// The plan is shuffled, so its first files are a fair sample of all.
std::vector<FileProbe> typical_files(const PackContext& context, const Plan& plan,
                                     const PlannedShard& first) {
  constexpr std::size_t count = 24;
  std::vector<FileProbe> files;
  RecordFile::Reader records(*plan.samples, first.begin, plan.samples->size());
  PlannedSample sample;
  while (const auto record = files.size() < count ? records.next() : std::nullopt) {
    parse_sample(*record, sample);
    const auto stored_bytes = [](const PlannedMember& member) {
      return member.is_generated() ? 0 : member.size + 1;
    };
    const PlannedMember& largest = *std::ranges::max_element(sample.members, {}, stored_bytes);
    if (largest.is_generated()) break;
    files.push_back(probe_of(context, largest));
  }
  return files;
}

/// Counts the skips of the part's finished shards, and clears the place of the others.
std::vector<const PlannedShard*> find_due(Job& job, const StagingDir& work, const Plan& plan,
                                          Part part, SkipLog& skips) {
  std::vector<const PlannedShard*> due;
  for (std::size_t i = part.index; i < plan.shards.size(); i += part.count) {
    due.push_back(&plan.shards[i]);
  }
  const std::vector<std::string> begun = list_folder(work.shards());
  job.run_each(job.threads(), due.size(), [&](std::size_t i) {
    const Path folder = work.folder_of(due[i]->name);
    if (!std::ranges::binary_search(begun, folder.filename().native())) return;
    if (const std::optional<ShardReceipt> done = load_receipt(job, work, plan, *due[i], true)) {
      skips.add(done->skips);
    } else if (!work.is_sealed()) {  // asked second, since a finisher seals before it changes any
      work.discard(folder);
      return;
    }
    due[i] = nullptr;
  });
  std::erase(due, nullptr);
  return due;
}

std::string write_due(const PackContext& context, const StagingDir& work, const Plan& plan,
                      std::span<const PlannedShard* const> due, SkipLog& skips) {
  std::uint64_t total_bytes = 0;
  for (const PlannedShard* shard : due) total_bytes += shard->bytes;
  context.job.begin_step("writing", total_bytes);

  const ReadMethod method =
      choose_read_method(context.engines, typical_files(context, plan, *due.front()));
  const CompatibilityRules schema(context, plan, method);
  MediaStage images(context.job, context.options.images, context.sources);
  const WorkerLayout shape =
      plan_workers(context.job, due.size(), plan, method, images.active() && plan.has_images);
  const OutputFormat target = make_output_format(plan.options.target, plan.columns, plan.classes);
  WorkCounter tickets(due.size());
  context.job.run_workers(shape.lanes, [&] {
    ShardWorker lane(context, method, shape, images, target);
    while (const auto number = tickets.next()) {
      const PlannedShard& shard = *due[*number];
      const Path folder = work.folder_of(shard.name);
      if (file_type(folder) != FileType::missing) continue;  // a twin process was quicker
      DraftFolder draft(work, folder.filename().native());
      ShardLog notes(draft.path(), skips);
      CompatibilityCheck readers(schema, shard);
      StagedShard staged = lane.write(plan, shard, {draft.path(), notes, readers});
      readers.report(notes.findings);
      commit_shard(work, plan, draft, std::move(staged), notes);
    }
  });
  return method.describe();
}

}  // namespace

Written write_shards(const PackContext& context, const StagingDir& work, const Plan& plan,
                     Part part) {
  SkipLog skips;
  skips.add(plan.skips);
  const std::vector<const PlannedShard*> due = find_due(context.job, work, plan, part, skips);
  skips.enforce(plan.options.max_skipped, plan.found);
  const std::uint64_t own = divide_up(plan.shards.size() + part.count - part.index, part.count) - 1;
  Written written{.kept_shards = own - due.size()};
  if (!due.empty()) written.io = write_due(context, work, plan, due, skips);
  sync_folder(work.shards());
  return written;
}

void wait_for_mtime_tick(const Plan& plan) {
  constexpr std::uint64_t second = 1'000'000'000;
  // Linux dates files by a clock that moves every 10 ms at the slowest; Lustre, every second.
  const std::uint64_t tick = (second / 90) + (plan.latest_change % second == 0 ? second : 0);
  const std::uint64_t since = nanoseconds_now() - plan.latest_change;
  if (since < tick) std::this_thread::sleep_for(std::chrono::nanoseconds(tick - since));
}

}  // namespace shard
