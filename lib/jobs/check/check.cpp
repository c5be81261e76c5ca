#include <shard/check.h>

#include "dataset/field_sets.h"
#include "jobs/audit/statistics.h"
#include "jobs/check/against.h"
#include "jobs/check/duplicate_keys.h"
#include "jobs/check/loose_files.h"
#include "jobs/check/reader_check.h"
#include "jobs/check/sampling.h"
#include "jobs/check/side_files.h"
#include "jobs/check/stored_samples.h"
#include "jobs/check/thumbnails.h"
#include "reader/scan/shard_scanner.h"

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

/// Shows a shard's samples to the census and, if it inspects them, to the auditor.
class ShardVisitor {
 public:
  ShardVisitor(audit::Auditor& auditor, DuplicateKeyFinder::KeyBuffer& clerk,
               const ShardFile& shard, std::size_t number)
      : clerk_(clerk),
        number_(number),
        inspects_(auditor.config().is_audit() || auditor.config().validates),
        samples_(auditor, shard, number, false) {}

  SampleConsumer consumer() {
    return {[this](const ScannedSample& sample) { take(sample); },
            [this](const ScannedMember& member) { return inspects_ && samples_.wants(member); }};
  }

  const FieldSets& finish() {
    samples_.flush();
    return field_sets_;
  }

 private:
  void take(const ScannedSample& sample) {
    clerk_.add(number_, sample);
    fields_.clear();
    for (const ScannedMember& member : sample.members) fields_.push_back(member.field);
    field_sets_.add(fields_, sample.key);
    if (inspects_) samples_.add(sample);
  }

  DuplicateKeyFinder::KeyBuffer& clerk_;
  std::size_t number_;
  bool inspects_;
  StoredSamples samples_;
  FieldSets field_sets_;
  std::vector<std::string_view> fields_;
};

/// Adds the samples found to `result`.
void read_everything(Job& job, const CheckOptions& options, const ShardSet& set,
                     audit::Auditor& auditor, FindingLog& findings, CheckResult& result) {
  EngineSelector engines(job);
  const ScanSettings shape = choose_scan_settings(job, engines, set, false);
  DuplicateKeyFinder census(
      job, set,
      job.memory_for(auditor.config().is_audit() ? memory_share::duplicate_keys_sort_in_audit
                                                 : memory_share::duplicate_keys_sort));
  std::mutex mutex;
  FieldSets field_sets;
  const ReaderCheck readers(job, shape, set, options.readers, findings);

  job.begin_step("checking", set.bytes);
  WorkCounter tickets(set.shards.size());
  job.run_workers(shape.lanes, [&] {
    const BlockRing ring(shape.slots, shape.block_bytes);
    DuplicateKeyFinder::KeyBuffer clerk(census);
    while (const auto number = tickets.next()) {
      const ShardFile& shard = set.shards[*number];
      ShardVisitor witness(auditor, clerk, shard, *number);
      const SampleConsumer consumer = witness.consumer();
      const SampleCounts counts =
          scan_shard(job, shape, ring, shard, findings,
                     options.readers.empty() ? consumer : readers.watch(shard, consumer))
              .counts;
      const FieldSets& own_sets = witness.finish();
      check_companions(job, shard, findings);
      const std::scoped_lock lock(mutex);
      result.samples += counts.intact + counts.damaged;
      result.shard_list[*number].samples = counts.intact + counts.damaged;
      field_sets.merge(own_sets);
    }
    clerk.flush();
  });

  census.add_other_parts(shape.lanes, options.part, findings);
  census.report(findings);
  if (auto warning = field_sets.warning("give every sample the same fields")) {
    findings.add(std::move(*warning));
  }
  if (options.images && auditor.inspector().validated_images() == 0 && !set.shards.empty()) {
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

std::vector<ShardInfo> list_shards(const ShardSet& set) {
  std::vector<ShardInfo> list;
  list.reserve(set.shards.size());
  for (const ShardFile& shard : set.shards) {
    list.push_back({shard.recorded != nullptr ? shard.recorded->name : shard.at().shard,
                    shard.split(), shard.recorded != nullptr ? shard.recorded->samples : 0,
                    shard.bytes});
  }
  return list;
}

CheckResult check_shards(Job& job, const CheckOptions& options, const ShardSet& set,
                         audit::Auditor& auditor, FindingLog& findings) {
  check_folder(set, findings);
  state_limits(options, set, findings);
  CheckResult result{.kind = set.kind, .shards = set.shards.size(), .bytes = set.bytes};
  if (options.audit.sample > 0) {
    result = check_drawn_samples(job, set, auditor, findings);
    compare_sizes(job, set, findings);
  }
  result.shard_list = list_shards(set);
  if (options.quick) {
    result.coverage = Coverage::sizes;
    result.samples = compare_sizes(job, set, findings);
  } else if (options.audit.sample == 0) {
    result.coverage = set.all_recorded() ? Coverage::full : Coverage::structure;
    if (set.manifest) auditor.expect(set.manifest->samples());
    read_everything(job, options, set, auditor, findings, result);
  }
  return result;
}

void sum_up(const CheckOptions& options, audit::Auditor& auditor, CheckResult& result) {
  std::optional<SampleEstimate> sample = result.audit.sample;
  result.images = auditor.inspector().validated_images();
  result.audit = auditor.finish(!sample && options.part.count == 1);
  if (!sample) return;
  sample->faulty += auditor.faulty_samples();
  sample->fault = audit::estimate(sample->faulty, sample->drawn, options.audit.confidence);
  result.audit.sample = sample;
  result.coverage = Coverage::sample;
}

}  // namespace

CheckResult check(const CheckOptions& options, const Runtime& runtime) {
  audit::AuditConfig config(options);
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate_shards(job, options.inputs, options.part, findings);
  const bool is_loose = set.kind == InputKind::files;
  if (is_loose && !options.readers.empty()) {
    throw Error(ErrorKind::usage, {.path = set.loose.front()},
                "--reader is for shards, and these are loose files; pack them first");
  }
  const ShardSet other = locate_other(job, config, set, findings);
  config.validates = config.validates || is_loose;
  const Manifest* manifest = set.shards.empty() ? nullptr : set.shards.front().manifest.get();
  config.learn_classes(job, manifest != nullptr ? manifest->classes : std::vector<std::string>());

  audit::Auditor auditor(job, config, findings);
  CheckResult result =
      is_loose ? check_loose_files(job, {set.loose, options.part, options.quick}, auditor, findings)
               : check_shards(job, options, set, auditor, findings);
  read_other(job, other, auditor, findings);
  sum_up(options, auditor, result);
  result.findings = findings.findings();
  add_thumbnails(job, set, other, auditor, result);
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
