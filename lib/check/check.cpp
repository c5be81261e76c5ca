#include <shard/check.h>

#include "check/key_census.h"
#include "check/records.h"
#include "core/field_sets.h"
#include "verify/shard_reader.h"

namespace shard {
namespace {

/// Returns the number of samples on record.
std::uint64_t compare_sizes(Job& job, const ShardSet& set, FindingLog& findings) {
  std::atomic<std::uint64_t> samples = 0;
  Tickets tickets(set.shards.size());
  job.run_lanes(job.threads(), [&] {
    while (const auto number = tickets.next()) {
      job.checkpoint();
      const ShardFile& shard = set.shards[*number];
      check_quickly(shard, findings);
      if (shard.recorded != nullptr) samples += shard.recorded->samples;
    }
  });
  return samples;
}

/// Returns the number of samples found.
std::uint64_t read_everything(Job& job, const ShardSet& set, FindingLog& findings) {
  Engines engines(job);
  const ReadShape shape = shape_reads(job, engines, set, false);
  KeyCensus census(job, set);
  std::mutex mutex;
  FieldSets field_sets;
  SampleCounts counts;

  job.begin_step("checking", set.bytes);
  Tickets tickets(set.shards.size());
  job.run_lanes(shape.lanes, [&] {
    const BlockRing ring(shape.slots, shape.block_bytes);
    KeyCensus::Clerk clerk(census);
    std::vector<std::string_view> fields;
    while (const auto number = tickets.next()) {
      FieldSets own_sets;
      const OnSample note = [&](const SeenSample& sample) {
        clerk.add(*number, sample);
        fields.clear();
        for (const SeenMember& member : sample.members) fields.push_back(member.field);
        own_sets.add(fields, sample.key);
      };
      const ShardFile& shard = set.shards[*number];
      const ReadTotals totals = read_shard(job, shape, ring, shard, findings, note);
      check_companions(shard, findings);
      const std::scoped_lock lock(mutex);
      counts += totals.samples;
      field_sets.merge(own_sets);
    }
    clerk.flush();
  });

  census.report(findings);
  if (auto warning = field_sets.warning("give every sample the same fields")) {
    findings.add(std::move(*warning));
  }
  return counts.intact + counts.damaged;
}

void state_limits(const CheckOptions& options, const ShardSet& set, FindingLog& findings) {
  if (set.all_recorded() || set.shards.empty()) return;
  findings.add(Severity::note, "no_manifest", {},
               options.quick
                   ? "without a manifest, a quick check proves only that each shard begins and "
                     "ends as a tar does"
                   : "without a manifest there are no checksums or counts, so this check cannot "
                     "prove that payloads are unchanged, or that no sample or shard is missing");
}

}  // namespace

CheckResult check(const CheckOptions& options, const Runtime& runtime) {
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate_shards(options.inputs, findings);
  check_folder(set, findings);
  state_limits(options, set, findings);

  CheckResult result{.kind = set.kind, .shards = set.shards.size(), .bytes = set.bytes};
  if (options.quick) {
    result.coverage = Coverage::sizes;
    result.samples = compare_sizes(job, set, findings);
  } else {
    result.coverage = set.all_recorded() ? Coverage::full : Coverage::structure;
    result.samples = read_everything(job, set, findings);
  }
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
