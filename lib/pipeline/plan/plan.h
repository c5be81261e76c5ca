// Step one of packing. The plan fixes every shard and its samples before a payload is read.
#pragma once

#include "dataset/field_sets.h"
#include "io/record_file.h"
#include "pipeline/context.h"
#include "pipeline/options.h"

namespace shard {

struct PlannedShard : ShardInfo {
  /// Its samples, as a range of Plan::samples.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t index_bytes = 0;  ///< At most.
  std::uint64_t surplus = 0;      ///< Samples after its own that --even drops while planning.
};

struct SplitSize {
  std::string name;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;  ///< As tar members.
};

/// The dataset that an edit changes.
struct BaseDataset {
  Manifest manifest;
  std::vector<std::string> kept_fields;
  std::set<std::string> retired;  ///< Shards that go, or are replaced by planned ones.
  bool is_removal = false;
  bool is_done = false;  ///< An earlier run has made this very change.
};

struct Plan {
  std::string id;           ///< Shards are written for one plan, and count for no other.
  std::uint32_t parts = 0;  ///< 0 if the process that planned is to do all.
  PackOptions options;
  OptionMap recorded;
  std::vector<PlannedShard> shards;
  std::vector<std::string> classes;
  /// Of the shards, classes, keys, names and sizes; not of times, or of where the sources lie.
  std::uint64_t digest = 0;
  std::vector<std::string> columns;  ///< All fields that may be stored.
  bool has_images = false;
  bool reads_shards = false;
  std::uint64_t found = 0;  ///< Samples, skipped or not.
  SkipSummary skips;
  Findings findings;

  Path folder;                          ///< Where its files lie. Empty in a dry run.
  std::unique_ptr<RecordFile> samples;  ///< Each record is a PlannedSample.

  /// These are known only to the process that planned.
  std::optional<BaseDataset> base;
  FieldSets fields;
  std::vector<Pairing> pairings;
  std::vector<Suggestion> suggestions;
  std::uint64_t latest_change = 0;  ///< Of any file, but for those dated in the future.

  [[nodiscard]] RecordFile::Reader samples_of(const PlannedShard& shard) const {
    return {*samples, shard.begin, shard.end};
  }
  /// What building the largest index takes.
  [[nodiscard]] std::uint64_t index_memory() const;
  [[nodiscard]] std::string digest_text() const;
};

inline constexpr std::string_view planned_samples_name = "samples";

/// Where a plan's samples come from. Every call may throw Error.
class SampleSource {
 public:
  virtual ~SampleSource() = default;
  /// Sets the shards with their counts, and all else that it knows. The plan outlasts drain().
  virtual void describe(Plan& plan) = 0;
  /// Visits the samples, shard after shard. To be called once.
  virtual void drain(const std::function<void(const PlannedSample&)>& visit) = 0;
};

/// Shards as the options ask, for the splits that have samples.
std::vector<PlannedShard> lay_out_shards(const PlanContext& context, std::vector<SplitSize> splits);

struct ShardRange {
  ShardType type;
  bool in_folder = false;  ///< One that is named after the split.
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Shares a split's samples among the shards of those numbers.
void add_shards(std::vector<PlannedShard>& shards, const SplitSize& split, const ShardRange& range);

/// Throws Error if a file that is not ours has the name of the manifest, or of a count file.
void require_free_names(const PackOptions& options, const ForeignFiles& beside_output);

/// Deals the samples to their shards. The plan's files go to `folder`, and with none there will be
/// no file. Throws Error.
Plan make_plan(const PlanContext& context, SampleSource& source, const Path& folder);

}  // namespace shard
