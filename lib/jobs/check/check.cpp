// shard::check(): the steps of a check, for shards and for loose files.
#include <shard/check.h>

#include "base/message.h"
#include "dataset/field_sets.h"
#include "jobs/audit/statistics.h"
#include "jobs/check/duplicate_keys.h"
#include "jobs/check/loose_files.h"
#include "jobs/check/reader_check.h"
#include "jobs/check/steps.h"
#include "jobs/check/stored_samples.h"
#include "reader/scan/shard_scanner.h"

namespace shard {
namespace {

/// Returns the number of samples that the manifest records.
std::uint64_t compare_sizes(Job& job, const ShardSet& set, FindingLog& findings) {
  std::atomic<std::uint64_t> samples = 0;
  job.run_each(job.threads(), set.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set.shards[number];
    check_quickly(shard, findings);
    if (shard.recorded != nullptr) samples += shard.recorded->samples;
  });
  return samples;
}

/// Adds the samples found to `result`.
void read_everything(Job& job, const CheckOptions& options, const ShardSet& set,
                     audit::Auditor& auditor, FindingLog& findings, CheckResult& result) {
  EngineSelector engines(job);
  const ScanSettings settings = choose_scan_settings(job, engines, set, false);
  DuplicateKeyFinder key_finder(
      job, set,
      job.memory_for(auditor.config().is_audit() ? memory_share::duplicate_keys_sort_in_audit
                                                 : memory_share::duplicate_keys_sort));
  const bool inspects = auditor.config().is_audit() || auditor.config().validates;
  std::mutex mutex;
  FieldSets field_sets;
  const ReaderCheck readers(job, settings, set, options.readers, findings);

  job.begin_step("checking", set.bytes);
  WorkCounter counter(set.shards.size());
  job.run_workers(settings.workers, [&] {
    const BlockRing ring(settings.slots, settings.block_bytes);
    DuplicateKeyFinder::KeyBuffer key_buffer(key_finder);
    std::vector<std::string_view> fields;
    while (const auto number = counter.next()) {
      const ShardFile& shard = set.shards[*number];
      StoredSamples samples(auditor, shard, *number, false);
      FieldSets own_sets;
      const auto take = [&](const ScannedSample& sample) {
        fields.clear();
        for (const ScannedMember& member : sample.members) fields.push_back(member.field);
        key_buffer.add(*number, sample.key, sample.offset, fields);
        own_sets.add(fields, sample.key);
        if (inspects) samples.add(sample);
      };
      const SampleConsumer consumer{
          take, [&](const ScannedMember& member) { return inspects && samples.wants(member); }};
      const SampleCounts counts =
          scan_shard(job, settings, ring, shard, findings,
                     options.readers.empty() ? consumer : readers.watch(shard, consumer))
              .counts;
      samples.flush();
      check_index_files(job, shard, findings);
      const std::scoped_lock lock(mutex);
      result.samples += counts.intact + counts.damaged;
      result.shard_list[*number].samples = counts.intact + counts.damaged;
      field_sets.merge(own_sets);
    }
    key_buffer.flush();
  });

  key_finder.add_other_parts(settings.workers, options.part, findings);
  key_finder.report(findings);
  if (auto warning = field_sets.warning("give every sample the same fields"))
    findings.add(std::move(*warning));
  if (options.images && auditor.inspector().validated_images() == 0 && !set.shards.empty()) {
    findings.add(Severity::note, "not_images", {},
                 "no member has an image's extension, so none was decoded");
  }
}

void note_limits(const CheckOptions& options, const ShardSet& set, FindingLog& findings) {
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
                     "any, so this check cannot prove that payloads are unchanged, or that no "
                     "sample or shard is missing");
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
  note_limits(options, set, findings);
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

void finish_audit(const CheckOptions& options, audit::Auditor& auditor, CheckResult& result) {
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
    throw_usage_error(
        set.loose.front(),
        message("<reader> is for shards, and these are loose files; pack them first"));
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
  finish_audit(options, auditor, result);
  result.findings = findings.findings();
  add_thumbnails(job, set, other, auditor, result);
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
