#include <shard/check.h>

#include "check/key_census.h"
#include "check/loose_images.h"
#include "check/reader_check.h"
#include "check/records.h"
#include "check/stored_images.h"
#include "core/field_sets.h"
#include "verify/shard_reader.h"

namespace shard {
namespace {

/// Returns the number of samples on record.
std::uint64_t compare_sizes(Job& job, const ShardSet& set, FindingLog& findings) {
  std::atomic<std::uint64_t> samples = 0;
  job.run_each(job.threads(), set.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set.shards[number];
    check_quickly(shard, findings);
    if (shard.recorded != nullptr) samples += shard.recorded->samples;
  });
  return samples;
}

/// Adds the samples and images found to `result`.
void read_everything(Job& job, const CheckOptions& options, const ShardSet& set,
                     FindingLog& findings, CheckResult& result) {
  Engines engines(job);
  const ReadShape shape = shape_reads(job, engines, set, false);
  KeyCensus census(job, set);
  std::mutex mutex;
  FieldSets field_sets;
  image::Examiner examiner({.max_pixels = options.max_pixels}, job.memory_bytes());

  const ReaderCheck readers(job, shape, set, options.readers, findings);

  job.begin_step("checking", set.bytes);
  Tickets tickets(set.shards.size());
  job.run_lanes(shape.lanes, [&] {
    const BlockRing ring(shape.slots, shape.block_bytes);
    KeyCensus::Clerk clerk(census);
    std::vector<std::string_view> fields;
    while (const auto number = tickets.next()) {
      const ShardFile& shard = set.shards[*number];
      FieldSets own_sets;
      StoredImages images(job, examiner, shard, findings);
      const auto take = [&](const SeenSample& sample) {
        clerk.add(*number, sample);
        fields.clear();
        for (const SeenMember& member : sample.members) fields.push_back(member.field);
        own_sets.add(fields, sample.key);
        if (options.images) images.add(sample);
      };
      const auto wants = [&](const SeenMember& member) {
        return options.images && images.wants(member);
      };
      const Consumer consumer{take, wants};
      const SampleCounts counts =
          read_shard(job, shape, ring, shard, findings,
                     options.readers.empty() ? consumer : readers.watch(shard, consumer))
              .counts;
      const std::uint64_t examined = images.finish();
      check_companions(job, shard, findings);
      const std::scoped_lock lock(mutex);
      result.samples += counts.intact + counts.damaged;
      result.images += examined;
      field_sets.merge(own_sets);
    }
    clerk.flush();
  });

  census.add_other_parts(shape.lanes, options.part, findings);
  census.report(findings);
  if (auto warning = field_sets.warning("give every sample the same fields")) {
    findings.add(std::move(*warning));
  }
  if (options.images && result.images == 0 && !set.shards.empty()) {
    findings.add(Severity::note, "not_images", {},
                 "no member has an image's extension, so none was decoded");
  }
}

void state_limits(const CheckOptions& options, const ShardSet& set, FindingLog& findings) {
  if (set.shards.empty() && !set.others.empty() && set.missing_samples == 0) {
    findings.add(Severity::note, "idle_parts", {},
                 "there are more parts than shards, and this part has none");
  }
  if (set.all_recorded() || set.shards.empty()) return;
  findings.add(Severity::note, "no_manifest", {},
               options.quick
                   ? "without a manifest, a quick check proves only that each shard begins and "
                     "ends as a tar does, or has the size that is listed"
                   : "without a manifest there are only the format's own checksums and counts, if "
                     "any, so this check cannot "
                     "prove that payloads are unchanged, or that no sample or shard is missing");
}

CheckResult check_shards(Job& job, const CheckOptions& options, const ShardSet& set,
                         FindingLog& findings) {
  check_folder(set, findings);
  state_limits(options, set, findings);
  CheckResult result{.kind = set.kind, .shards = set.shards.size(), .bytes = set.bytes};
  if (options.quick) {
    result.coverage = Coverage::sizes;
    result.samples = compare_sizes(job, set, findings);
  } else {
    result.coverage = set.all_recorded() ? Coverage::full : Coverage::structure;
    read_everything(job, options, set, findings, result);
  }
  return result;
}

}  // namespace

CheckResult check(const CheckOptions& options, const Runtime& runtime) {
  if (options.quick && (options.images || !options.readers.empty())) {
    throw Error(ErrorKind::usage, {},
                "--quick reads no payload, so it cannot go with --images or --reader");
  }
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate_shards(job, options.inputs, options.part, findings);
  if (set.kind == InputKind::files && !options.readers.empty()) {
    throw Error(ErrorKind::usage, {.path = set.loose.front()},
                "--reader is for shards, and these are loose files; pack them first");
  }
  CheckResult result = set.kind == InputKind::files
                           ? check_loose_images(job, options, set.loose, findings)
                           : check_shards(job, options, set, findings);
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
