// WriteJob: the entry to the write pipeline, which plans, writes and publishes shards for any job.
#pragma once

#include "pipeline/options.h"
#include "pipeline/sample_source.h"
#include "writer/staging/output_folder.h"

namespace shard {

enum class BaseChange : std::uint8_t { adds_samples, adds_members, removes_samples };

/// A published dataset into which the new shards are merged.
struct BaseDataset {
  Manifest manifest;
  std::vector<std::string> kept_fields;  ///< The fields of the old samples that stay.
  std::set<std::string> retired;         ///< Shards that are deleted, or replaced by new ones.
  BaseChange change = BaseChange::adds_samples;
  /// Whether the job may be a repetition of the last addition, and then has nothing to do.
  bool may_repeat = false;
  /// By reason, the skipped samples, old or new, that planning has taken off the list.
  std::map<std::string, std::uint64_t> unlisted{};
};

struct WriteJob {
  std::function<std::unique_ptr<SampleSource>(const PlanContext&)> make_source;  ///< May throw.
  OptionMap recorded;                 ///< The options that decide the content.
  const BaseDataset* base = nullptr;  ///< Null if the new shards are the whole dataset.
  std::uint32_t parts = 0;            ///< If not 0, only plans: other processes do the rest.
  Findings findings;                  ///< From before planning. Dropped if there is nothing to do.
  /// The options that the user gave, if the job has added stored ones to them.
  const PackOptions* typed = nullptr;
};

/// Throws Error, as do all the functions here.
PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job);
/// The same, in an output that is locked already. `output` is null for a dry run.
PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, OutputFolder* output);

/// Takes the shared lock on an output that was planned in parts, for the next two steps. In a
/// store, only the step that `finishes` needs a lock.
WriterLock lock_planned_output(StagingDir& staging, bool finishes);
/// Writes the missing shards of one part, and describes that part.
PackResult write_part(Job& job, const StagingDir& staging, const WriterLock& lock,
                      const PartOptions& options);
PackResult publish_parts(Job& job, const StagingDir& staging);

/// The result of a job that found its dataset published already.
PackResult already_finished(const Manifest& manifest);
PackResult with_timings(const Job& job, PackResult result);

/// Whether some shards of one split differ by more than one sample.
bool is_uneven(const DatasetInfo& dataset);
Finding uneven_shards_warning();

}  // namespace shard
