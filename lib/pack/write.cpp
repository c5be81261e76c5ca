#include "pack/write.h"

#include <algorithm>

#include "archive/open.h"
#include "pack/lane.h"
#include "source/names.h"

namespace shard {
namespace {

/// The plan is shuffled, so its first files are a fair sample of all.
std::vector<Spot> typical_files(const PackContext& context, const Plan& plan) {
  constexpr std::size_t count = 24;
  std::vector<Spot> files;
  RecordFile::Reader records(plan.samples, 0, plan.samples.size());
  PlannedSample sample;
  while (const auto record = files.size() < count ? records.next() : std::nullopt) {
    parse_sample(*record, sample);
    const auto stored_bytes = [](const PlannedMember& member) {
      return member.is_generated() ? 0 : member.size + 1;
    };
    files.push_back(spot_of(context, *std::ranges::max_element(sample.members, {}, stored_bytes)));
  }
  return files;
}

}  // namespace

Written write_shards(const PackContext& context, const Plan& plan) {
  std::uint64_t total_bytes = 0;
  for (const PlannedShard& shard : plan.shards) total_bytes += shard.bytes;
  context.job.begin_step("writing", total_bytes);

  const ReadMethod method = choose_read_method(context.engines, typical_files(context, plan));
  ReaderWatch readers(context, plan, method);
  ImageStage images(context);
  const bool decodes = images.active() && std::ranges::any_of(plan.fields.all(), is_image_field);
  const LaneShape shape = shape_lanes(context.job, plan.shards.size(), method, decodes);
  Written written{.shards = std::vector<StagedShard>(plan.shards.size()), .io = method.describe()};
  Tickets tickets(plan.shards.size());
  context.job.run_lanes(shape.lanes, [&] {
    Lane lane(context, method, shape, images, readers);
    while (const auto number = tickets.next()) {
      written.shards[*number] = lane.write(plan, plan.shards[*number]);
    }
  });
  archive::require_unchanged(context.sources, context.containers);
  context.containers.clear();
  readers.finish();
  written.images = images.counts();
  return written;
}

}  // namespace shard
