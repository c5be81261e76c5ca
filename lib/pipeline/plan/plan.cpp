// Drains a SampleSource into the plan's file, and computes each shard's size and the plan's digest.
#include "pipeline/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/dataset_files.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "formats/manifest/counts.h"
#include "formats/media/kind.h"
#include "pipeline/output_format.h"
#include "pipeline/plan/resume.h"
#include "pipeline/plan/sample_summary.h"
#include "pipeline/plan/unused_options.h"
#include "pipeline/write/compatibility_check.h"
#include "pipeline/write/source_digest.h"

namespace shard {
namespace {

/// What the plan's digest hashes of a sample. Manifests store that digest, so never change this.
void encode_for_digest(const PlannedSample& sample, std::string& bytes) {
  bytes = sample.key;
  for (const PlannedMember& member : sample.members) {
    put_text(bytes, member.field);
    put_text(bytes, member.is_generated() ? member.content : member.path);
    put(bytes, member.size);
    if (member.range.crc) put(bytes, *member.range.crc);
  }
}

/// Writes samples into the plan, shard after shard.
class ShardAssigner {
 public:
  ShardAssigner(Plan& plan, PlanNotes& notes, bool hashes_names)
      : plan_(plan), notes_(notes), shard_(plan.shards.begin()) {
    for (const PlannedShard& shard : plan.shards) {
      if (hashes_names) hash(shard.name);
    }
    for (const std::string& name : plan.classes) hash(name);
  }

  [[nodiscard]] std::string digest() const { return format_digest(digest_); }

  /// Returns false for a sample that --even drops.
  bool assign(const PlannedSample& sample) {
    if (surplus_ > 0) {
      --surplus_;
      return false;
    }
    if (assigned_ == 0) shard_->begin = plan_.samples->size();
    record_.clear();
    append_record(record_, sample);
    plan_.samples->append(record_);
    shard_->bytes += sample.tar_bytes();
    shard_->index_bytes += IndexBuilder::sample_bytes(sample.key);

    for (const PlannedMember& member : sample.members) {
      shard_->index_bytes += IndexBuilder::member_bytes(sample.key, member.path);
      if (const std::size_t bytes = IndexBuilder::seek_points_bytes(member.size);
          bytes > 0 && is_image_field(member.field)) {
        shard_->index_bytes += bytes;
      }
      if (is_recording_field(member.field)) shard_->index_bytes += IndexBuilder::media_bytes();
      payload_bytes_ += member.size;
      if (member.modified <= now_)
        notes_.latest_change = std::max(notes_.latest_change, member.modified);
    }
    encode_for_digest(sample, record_);
    hash(record_);
    if (++assigned_ < shard_->samples) return true;
    require_room(std::exchange(payload_bytes_, 0));
    shard_->end = plan_.samples->size();
    surplus_ = (shard_++)->surplus;
    assigned_ = 0;
    return true;
  }

 private:
  /// Rewritten images may shrink, so their shards' sizes are checked only while writing.
  void require_room(std::uint64_t payload_bytes) const {
    const FormatTraits& traits = traits_of(plan_.options.target.format);
    if (payload_bytes <= traits.max_shard_bytes || rewrites_images(plan_.options.images)) return;
    throw Error(ErrorKind::usage, {.shard = shard_->name},
                fmt::format("this shard would contain {}, but an {} shard must be smaller than {} "
                            "GiB. Make more shards",
                            byte_size(payload_bytes), traits.title,
                            divide_up(traits.max_shard_bytes, 1 << 30)));
  }

  void hash(std::string_view text) { digest_ = hash64(text, digest_); }

  Plan& plan_;
  PlanNotes& notes_;
  std::uint64_t digest_ = 0;
  std::vector<PlannedShard>::iterator shard_;
  std::uint64_t assigned_ = 0;
  std::uint64_t payload_bytes_ = 0;
  std::uint64_t surplus_ = 0;
  std::string record_;
  std::uint64_t now_ = nanoseconds_now();
};

void require_index_memory(const Job& job, const Plan& plan) {
  const std::uint64_t needed = plan.index_memory() * 3 / 2;
  if (needed <= job.memory_bytes()) return;
  const PlannedShard& largest =
      *std::ranges::max_element(plan.shards, {}, &PlannedShard::index_bytes);
  throw_usage_error(
      "", message("the index of a shard with {} does not fit in the memory limit. Make more "
                  "shards, or pass <memory {}M> or more",
                  counted(largest.samples, "sample"), divide_up(needed, 1 << 20)));
}

std::uint64_t hash_of_places(const Sources& sources) {
  std::uint64_t hash = 0;
  for (const Source& source : sources) {
    const Path root = real_path(source.root());
    hash = hash64(root.native(), hash + file_status(root).stamp.inode);
  }
  return hash;
}

}  // namespace

bool PlanningLog::has_unpaired_files() const {
  return std::ranges::count(findings.counts, "unpaired_files", &FindingCount::code) > 0;
}

std::vector<const PlannedShard*> Plan::shards_of(Part part) const {
  std::vector<const PlannedShard*> own;
  for (std::size_t i = part.index; i < shards.size(); i += part.count) own.push_back(&shards[i]);
  return own;
}

void Plan::fetch_shards(const StagingDir& staging, Part part) const {
  if (staging.remote() == nullptr) return;
  std::vector<std::string> names;
  for (const PlannedShard* shard : shards_of(part)) names.push_back(shard->name);
  staging.fetch_shards(names);
}

std::uint64_t Plan::index_memory() const {
  if (shards.empty()) return 0;
  // The index is held twice: as sections, and then joined.
  return 2 * std::ranges::max_element(shards, {}, &PlannedShard::index_bytes)->index_bytes;
}

void enforce_strict(const Job& job, const Plan& plan, const Findings& findings,
                    const SkipSummary& skips) {
  if (!job.is_strict() && !plan.is_strict) return;
  require_no_warning(findings, "no dataset was written");
  const SkipLimit& limit = plan.options.max_skipped;
  const bool has_own_limit =
      limit.samples != SkipLimit().samples || limit.percent != SkipLimit().percent;
  if (skips.faults == 0 || has_own_limit) return;
  std::vector<std::string> reasons;
  reasons.reserve(skips.first_by_reason.size());
  for (const auto& [reason, first] : skips.first_by_reason)
    reasons.push_back(fmt::format("{} (first: {}: {})", reason, first.path, first.message.text));
  // These are what a README or a licence is skipped for.
  const auto has = [&](const char* reason) { return skips.first_by_reason.contains(reason); };
  const bool may_be_stray = has("no_class") || has("no_image") || has("no_row") ||
                            (has("no_split") && plan.options.splits_from_dirs);
  throw make_error(
      ErrorKind::data, {},
      message("{} would be skipped. <strict> does not allow that, so no dataset was written. "
              "Reasons: {}. Fix the files, ",
              counted(skips.faults, "sample"), joined(reasons, "; ")) +
          (may_be_stray ? message("use <exclude> for files that are not samples, ") : Message()) +
          message("or pass <max_skipped N> to allow some skipped samples"));
}

void require_free_names(const Plan& plan, const BaseDataset* base, const ForeignFiles& foreign) {
  for (const PlannedShard& shard : plan.shards) {
    if (base == nullptr || !base->retired.contains(shard.name)) foreign.require_free(shard.name);
  }
}

std::pair<Plan, PlanNotes> make_plan(const PipelineContext& context, const WriteJob& write_job,
                                     const Path& folder) {
  const PackOptions& options = context.options;
  const bool is_whole = write_job.base == nullptr;
  const ForeignFiles foreign(options.output);
  if (is_whole) {
    foreign.require_free(manifest_name);
    for (const auto& name : count_files_of(shard_type_of(options.target)))
      foreign.require_free(name);
  }
  const Path default_scratch = folder.empty() ? temporary_folder() : folder;
  const Path scratch = options.scratch.empty() ? default_scratch : options.scratch;
  SkipLog skips(folder);
  FindingLog findings;
  const PlanContext planning{{context.job, context.sources, context.containers, scratch, skips,
                              findings, options.archives.max_expansion},
                             context.engines,
                             write_job.parts > 0 ? folder : Path()};
  const std::unique_ptr<SampleSource> source = write_job.make_source(planning);

  Plan plan{.parts = write_job.parts, .options = options, .recorded = write_job.recorded};
  plan.source_places = hash_of_places(context.sources);
  plan.is_strict = context.job.is_strict();
  plan.folder = folder;
  plan.samples = std::make_unique<RecordFile>(
      folder.empty() ? File::temporary(scratch) : File::create(folder / planned_samples_name));
  SourceDescription description = source->describe();
  plan.shards = std::move(description.shards);
  plan.classes = std::move(description.classes);
  require_free_names(plan, write_job.base, foreign);

  PlanNotes notes{.suggestions = std::move(description.suggestions)};
  ColumnPlanner column_planner(planning, options.target, description.has_columns);
  SampleSummary summary(planning, options);
  // Shards that are merged into a dataset get other names if the same job runs again.
  ShardAssigner assigner(plan, notes, is_whole);
  source->drain([&](const PlannedSample& sample) {
    if (!assigner.assign(sample)) {
      skips.add_filtered(sample.skipped(evened_out()));
      return;
    }
    summary.add(sample);
    column_planner.add(sample);
  });
  plan.digest = assigner.digest();
  plan.samples->flush();
  require_index_memory(context.job, plan);
  summary.finish(notes, !is_whole && write_job.base->change != BaseChange::adds_samples);

  plan.columns = is_whole ? notes.fields.all() : write_job.base->manifest.fields;
  plan.column_plan =
      column_planner.finish(plan.columns, is_whole ? nullptr : &write_job.base->manifest);
  // The compatibility rules need to see a whole dataset.
  plan.stages = {std::ranges::any_of(notes.fields.all(), is_media_field),
                 description.coalesces_reads, shard_type_of(options.target).is_tar() && is_whole,
                 !is_whole && write_job.base->change == BaseChange::adds_members};
  const auto kept = is_whole ? std::span<const ShardEntry>() : write_job.base->manifest.shards;
  std::set<std::string_view> kept_splits;
  for (const ShardEntry& shard : kept) kept_splits.insert(shard.split);
  const auto begins_split = [&](const PlannedShard& shard) {
    return !kept_splits.contains(shard.split);
  };
  if (std::ranges::any_of(plan.shards, begins_split))
    check_shard_names(plan, foreign, findings, kept);
  note_unused_options(write_job.typed != nullptr ? *write_job.typed : options,
                      {.options = options,
                       .fields = notes.fields.all(),
                       .has_classes = !plan.classes.empty(),
                       .has_tables = description.has_tables,
                       .has_archives = !context.containers.all().empty(),
                       .shards = plan.shards},
                      findings);
  notes.is_already_stored = !is_whole && write_job.base->may_repeat &&
                            is_last_addition(context, plan, write_job.base->manifest, findings);
  if (!notes.is_already_stored) {
    source->require_new_keys();
    findings.add(write_job.findings);
  }
  plan.log = {description.found, skips.close(), findings.findings()};
  return {std::move(plan), std::move(notes)};
}

}  // namespace shard
