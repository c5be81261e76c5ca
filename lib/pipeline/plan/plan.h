// Plan: step one of the pipeline. It fixes every shard and its samples before a payload is read.
#pragma once

#include "dataset/field_sets.h"
#include "pipeline/column_planner.h"
#include "pipeline/write_job.h"

namespace shard {

/// What planning and writing share.
struct PipelineContext {
  Job& job;
  const PackOptions& options;
  const Sources& sources;
  Containers& containers;
  EngineSelector& engines;
};

/// Which of its optional stages the write step needs.
struct WriteStages {
  bool has_media = false;
  bool coalesces_reads = false;
  bool checks_compatibility = false;
  /// The samples are those of a dataset, so none may be skipped, and only new files are validated.
  bool adds_members = false;
};

/// What planning has counted and found.
struct PlanningLog {
  std::uint64_t found = 0;  ///< Samples, skipped or not.
  SkipSummary skips;
  Findings findings;

  /// Whether some files seem to belong together, but became separate samples.
  [[nodiscard]] bool has_unpaired_files() const;
};

/// Stored in the staging folder, so that any process can write and finish from it.
struct Plan {
  std::string id;           ///< A written shard is valid only for the plan with this id.
  std::uint32_t parts = 0;  ///< 0 if the planning process does everything.
  PackOptions options;
  OptionMap recorded;
  std::vector<PlannedShard> shards;
  std::vector<std::string> classes;
  std::vector<std::string> columns;  ///< All fields that may be stored.
  ColumnPlan column_plan;
  /// A hash of the shards, classes, keys, names and sizes. It ignores times and source locations.
  std::string digest;
  std::uint64_t source_places = 0;  ///< A hash of the sources' locations.
  bool is_strict = false;           ///< It was made with --strict, which holds for all steps.
  WriteStages stages;
  PlanningLog log;

  Path folder;                          ///< Contains the plan's files. Empty in a dry run.
  std::unique_ptr<RecordFile> samples;  ///< Each record is a PlannedSample.

  [[nodiscard]] RecordFile::RangeReader samples_of(const PlannedShard& shard) const {
    return {*samples, shard.begin, shard.end};
  }
  [[nodiscard]] std::vector<const PlannedShard*> shards_of(Part part) const;
  /// Brings the folders of a part's shards from the store, if the dataset is in one.
  void fetch_shards(const StagingDir& staging, Part part = {}) const;
  /// The memory needed to build the largest index.
  [[nodiscard]] std::uint64_t index_memory() const;
};

/// What only the planning process knows. It is not stored.
struct PlanNotes {
  FieldSets fields;
  std::vector<Pairing> pairings;
  std::vector<Suggestion> suggestions;
  std::uint64_t latest_change = 0;  ///< The newest source mtime that is not in the future.
  bool is_already_stored = false;   ///< An earlier run has added these very samples.
};

inline constexpr std::string_view planned_samples_name = "samples";

/// Assigns the job's samples to shards. The plan's files go to `folder`; if that is empty, they are
/// temporary. Throws Error.
std::pair<Plan, PlanNotes> make_plan(const PipelineContext& context, const WriteJob& write_job,
                                     const Path& folder);

/// With --strict, throws Error for a warning, and for a bad sample that no --max-skipped allows.
void enforce_strict(const Job& job, const Plan& plan, const Findings& findings,
                    const SkipSummary& skips);

/// Throws Error if a planned shard would overwrite a file that is not the dataset's.
void require_free_names(const Plan& plan, const BaseDataset* base, const ForeignFiles& foreign);

}  // namespace shard
