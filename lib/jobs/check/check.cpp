// shard::check(): the steps of a check, for shards and for loose files.
#include <shard/check.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/field_sets.h"
#include "io/store/status_cache.h"
#include "jobs/audit/statistics.h"
#include "jobs/check/duplicate_keys.h"
#include "jobs/check/loose/loose_files.h"
#include "jobs/check/reader_check.h"
#include "jobs/check/steps.h"
#include "jobs/check/stored_samples.h"
#include "reader/scan/column_survey.h"
#include "reader/scan/shard_scanner.h"

namespace shard {
namespace {

/// Returns the number of samples that the manifest records.
std::uint64_t compare_sizes(Job& job, const ShardSet& set, FindingLog& findings,
                            CheckResult& result) {
  std::atomic<std::uint64_t> samples = 0;
  std::atomic<std::uint64_t> checksums = 0;
  std::atomic<std::uint64_t> without_checksum = 0;
  const auto compare = [&](std::size_t number) {
    job.checkpoint();
    const ShardFile& shard = set.shards[number];
    const ServerChecksum checksum = check_quickly(shard, findings);
    if (checksum == ServerChecksum::compared) ++checksums;
    if (checksum == ServerChecksum::missing) ++without_checksum;
    if (shard.recorded != nullptr) samples += shard.recorded->samples;
  };
  if (std::ranges::any_of(set.shards, is_url, &ShardFile::path)) {
    for_each_remote(set.shards.size(), compare);
  } else {
    job.run_each(job.threads(), set.shards.size(), compare);
  }
  result.server_checksums = checksums;
  if (without_checksum > 0) {
    findings.add(
        Severity::note, "no_server_checksum", {},
        fmt::format("the store has no CRC32C of {}, so only sizes were compared there. Run a full "
                    "check, or upload with `aws s3 cp --checksum-algorithm CRC32C`",
                    counted(without_checksum, "shard")));
  }
  return samples;
}

void list_fields(std::vector<std::string> fields, CheckResult& result) {
  result.field_count = fields.size();
  fields.resize(std::min(fields.size(), CheckResult::max_listed_fields));
  result.fields = std::move(fields);
}

/// A sample's fields, or for a row its columns: rows of one schema are alike, whatever their lists'
/// lengths or their images' formats.
void list_columns(const ScannedSample& sample, std::vector<std::string_view>& names) {
  names.clear();
  for (const ScannedMember& member : sample.members) {
    if (member.column.empty() || names.empty() || names.back() != member.column)
      names.push_back(member.column.empty() ? member.field : member.column);
  }
}

/// Calls `work` once on each worker. It takes its shards from `counter`.
void run_scans(Job& job, ScanSettings& settings, const ShardSet& set, bool inspects,
               WorkCounter& counter, const std::function<void()>& work) {
  if (!settings.is_remote || inspects) {
    job.run_workers(settings.workers, work);
    return;
  }
  // These mostly wait, for example for the first bytes of each shard.
  const std::size_t workers = settings.spread_over_more_workers(job, set);
  const auto work_or_stop_all = [&](std::size_t) {
    try {
      work();
    } catch (...) {
      while (counter.next()) {
      }
      throw;
    }
  };
  for_each_remote(workers, work_or_stop_all, workers);
}

void stream_recordings(const audit::AuditConfig& config, StoredSamples& samples,
                       SampleConsumer& consumer) {
  if (config.validates_media)
    consumer.on_piece = std::bind_front(&StoredSamples::add_piece, &samples);
}

/// Adds the samples found to `result`.
void read_everything(Job& job, const CheckOptions& options, const ShardSet& set,
                     audit::Auditor& auditor, FindingLog& findings, CheckResult& result) {
  EngineSelector engines(job);
  ScanSettings settings = choose_scan_settings(job, engines, set, false);
  DuplicateKeyFinder key_finder(
      job, set,
      job.memory_for(auditor.config().is_audit() ? memory_share::duplicate_keys_sort_in_audit
                                                 : memory_share::duplicate_keys_sort));
  const bool inspects = auditor.config().is_audit() || auditor.config().validates_media;
  std::mutex mutex;
  FieldSets field_sets;
  const ReaderCheck readers(job, settings, set, options.readers, findings);
  // A second pass over other tools' TFRecords, so only where the fields' types matter.
  const row::Survey columns =
      inspects ? survey_columns(job, settings, set, findings) : row::Survey();

  job.begin_step("checking", set.bytes);
  WorkCounter counter(set.shards.size());
  const auto work = [&] {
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
        list_columns(sample, fields);
        own_sets.add(fields, sample.key);
        if (inspects) samples.add(sample);
      };
      SampleConsumer consumer{
          .take = take,
          .wants_payload =
              [&](const ScannedMember& member) { return inspects && samples.wants(member); },
          .columns = inspects ? &columns : nullptr};
      stream_recordings(auditor.config(), samples, consumer);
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
  };
  run_scans(job, settings, set, inspects, counter, work);

  key_finder.add_other_parts(settings.workers, options.part, findings);
  key_finder.report(findings);
  list_fields(field_sets.all(), result);
  if (auto warning = field_sets.warning("give every sample the same fields"))
    findings.add(std::move(*warning));
  if (options.images && auditor.inspector().validated_images() == 0 && !set.shards.empty()) {
    findings.add(Severity::note, "not_images", {},
                 "no images were validated, because no file in the shards has an image extension");
  }
  if (options.media && auditor.inspector().validated_recordings() == 0 && !set.shards.empty()) {
    findings.add(Severity::note, "unused_option", {},
                 "--media has no effect, because no file in the shards has the extension of audio "
                 "or video");
  }
}

void note_limits(const CheckOptions& options, const ShardSet& set, FindingLog& findings) {
  if (set.shards.empty() && !set.others.empty() && set.missing_samples == 0) {
    findings.add(Severity::note, "idle_parts", {},
                 "this part has no shards to check, because there are more parts than shards");
  }
  if (set.all_recorded() || set.shards.empty()) return;
  findings.add(
      Severity::note, "no_manifest", {},
      options.quick
          ? "these shards have no manifest. A quick check can only confirm that each shard starts "
            "and ends like a tar file, or has the size that its metadata lists"
          : "these shards have no manifest, so only the format's own checksums and counts were "
            "used, if it has any. This check cannot prove that the contents are unchanged or that "
            "no sample or shard is missing");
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
  check_folders(job, set, options.quick, findings);
  note_limits(options, set, findings);
  CheckResult result{.kind = set.kind, .shards = set.shards.size(), .bytes = set.bytes};
  if (options.audit.sample > 0) {
    result = check_drawn_samples(job, set, auditor, findings);
    compare_sizes(job, set, findings, result);
  }
  result.shard_list = list_shards(set);
  if (set.manifest) list_fields(set.manifest->fields, result);
  if (options.quick) {
    result.coverage = Coverage::sizes;
    result.samples = compare_sizes(job, set, findings, result);
  } else if (options.audit.sample == 0) {
    result.coverage = set.all_recorded() ? Coverage::full : Coverage::structure;
    if (set.manifest) auditor.expect(set.manifest->samples());
    read_everything(job, options, set, auditor, findings, result);
  }
  return result;
}

/// Checks the images, audio and video next to the shards. Returns the number of samples.
std::uint64_t check_beside_shards(Job& job, const CheckOptions& options, const ShardSet& set,
                                  audit::Auditor& auditor, std::vector<ClassNumbering>& numberings,
                                  FindingLog& findings) {
  const Location where{.path = set.loose.front()};
  if (options.audit.sample > 0) {
    findings.add(Severity::warning, "loose_files", where,
                 "this folder also contains loose images, audio or video, which were not sampled. "
                 "Run without --sample to check them too");
    return 0;
  }
  const LooseInput input{set.loose, options.part, options.quick, false, true};
  const std::uint64_t samples =
      check_loose_files(job, input, auditor, numberings, findings).samples;
  findings.add(Severity::note, "loose_files", where,
               fmt::format("{} found next to the shards and checked too. Programs that read the "
                           "shards do not see loose files",
                           counted(samples, "loose sample") + (samples == 1 ? " was" : " were")));
  return samples;
}

/// Returns the longest class list, because one dataset's list may extend another's.
std::vector<std::string> recorded_classes(const ShardSet& set) {
  std::vector<std::string> longest;
  for (const ShardFile& shard : set.shards) {
    if (shard.manifest && shard.manifest->classes.size() > longest.size())
      longest = shard.manifest->classes;
  }
  return longest;
}

void finish_audit(const CheckOptions& options, audit::Auditor& auditor, CheckResult& result) {
  std::optional<SampleEstimate> sample = result.audit.sample;
  result.images = auditor.inspector().validated_images();
  result.media_files = auditor.inspector().validated_recordings();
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
  const StatusCache statuses;
  const ShardSet set =
      locate_shards(job, options.inputs, options.part, findings, {.for_check = true});
  if (set.manifest && options.part.count == 1) list_dataset(statuses, set.folder, SIZE_MAX);
  const bool is_loose = set.kind == InputKind::files;
  if (is_loose && !options.readers.empty()) {
    throw_usage_error(set.loose.front(),
                      message("<reader> only works on shards, but the input is loose files. Pack "
                              "them first with `shardpack pack`"));
  }
  const ShardSet other = locate_other(job, config, set, findings);
  config.validates = config.validates || is_loose;
  config.validates_media = config.validates_media || is_loose;
  config.learn_classes(job, recorded_classes(set), findings);
  config.note_unused_options(options.quick, !set.loose.empty(), findings);

  std::vector<ClassNumbering> numberings;
  if (config.reads_labels()) numberings = numberings_of(set);
  compare_numberings(numberings, findings);
  audit::Auditor auditor(job, config, findings);
  CheckResult result = is_loose ? check_loose_files(job, {set.loose, options.part, options.quick},
                                                    auditor, numberings, findings)
                                : check_shards(job, options, set, auditor, findings);
  if (!is_loose && !set.loose.empty())
    result.loose_samples = check_beside_shards(job, options, set, auditor, numberings, findings);
  if (!config.classes_file.empty()) numberings = {{config.classes_file, config.class_names}};
  compare_numberings(numberings, read_other(job, other, auditor, findings), findings);
  finish_audit(options, auditor, result);
  result.findings = findings.findings();
  add_thumbnails(job, set, other, auditor, result);
  result.is_strict = runtime.strict;
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
