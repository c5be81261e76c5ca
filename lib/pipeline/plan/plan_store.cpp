// Encodes a plan and its inputs as scratch records, tagged with the build that wrote them.
#include "pipeline/plan/plan_store.h"

#include <fmt/format.h>

#include "base/message.h"
#include "media/image/image_processor.h"

namespace shard {

/// A hash of the library's sources and compiler. cmake/build_id.cmake generates the definition.
const char* build_id();

struct StoredSource {
  Path folder;  ///< Absolute, since parts run from anywhere.
  std::optional<std::string> archive;
};

struct StoredContainer {
  std::uint32_t source = 0;
  std::string path;
  FileStamp stamp;
  std::string spool;  ///< A name in the plan's folder, if it has no path.
};

SHARD_RECORD(FileStamp, size, modified, inode);
SHARD_RECORD(StoredSource, folder, archive);
SHARD_RECORD(StoredContainer, source, path, stamp, spool);
SHARD_RECORD(SkipLimit, samples, percent);
SHARD_RECORD(Selection, include, exclude, files_from, require, dedup);
SHARD_RECORD(TableOptions, files, coco_files, path_column, columns, repeated_rows, separator,
             quotes, encoding);
SHARD_RECORD(ArchiveOptions, nested, strip, max_expansion, zip_encoding);
SHARD_RECORD(ImageOptions, mode, max_pixels, field, min_side, max_aspect, resize, max_side, quality,
             background, orient, allow_misaligned);
SHARD_RECORD(MediaOptions, mode, min_duration, max_duration);
SHARD_RECORD(SourceLayout, name, folders, suffixes, split_lists, folder_tables);
SHARD_RECORD(TargetOptions, format, compression, level, raw);
SHARD_RECORD(PackOptions, sources, output, scratch, selection, tables, archives, compound_fields,
             tree_fields, labels_from_dirs, splits_from_dirs, split, val_share, classes_file,
             same_stem, images, order, seed, shards, shard_bytes, ranks, workers, even, max_skipped,
             overwrite, resume, dry_run, target, split_column, class_order, media, layout);
SHARD_RECORD(WriteStages, has_media, coalesces_reads, checks_compatibility, adds_members);
SHARD_RECORD(PlanningLog, found, skips, findings);

template <>
struct RecordMembers<PlannedShard> {
  static auto of(auto& shard) {
    return std::tie(shard.name, shard.split, shard.samples, shard.bytes, shard.begin, shard.end,
                    shard.index_bytes);
  }
};

template <>
struct RecordMembers<Plan> {
  static auto of(auto& plan) {
    return std::tie(plan.id, plan.parts, plan.options, plan.recorded, plan.shards, plan.classes,
                    plan.columns, plan.column_plan, plan.digest, plan.source_places, plan.is_strict,
                    plan.stages, plan.log);
  }
};

namespace {

constexpr std::string_view head_name = "head";
constexpr std::string_view inputs_name = "inputs";

/// Names everything that could make two processes write different bytes for one shard.
std::string this_build() {
  return fmt::format("shardpack {} ({}; {})", version(), build_id(), image::codec_versions());
}

void store_inputs(const PipelineContext& context, const Path& folder) {
  std::vector<StoredSource> sources;
  sources.reserve(context.sources.size());
  for (const Source& source : context.sources) {
    sources.push_back({absolute_path(source.folder->path()), source.archive});
  }
  std::vector<StoredContainer> containers;
  for (const Container& container : context.containers.all()) {
    const bool is_spool = container.path.empty();
    if (is_spool) container.file->sync();
    containers.push_back({container.source, container.path, container.stamp,
                          is_spool ? container.file->path().filename() : ""});
  }
  save_record(folder / inputs_name, to_record(sources, containers));
}

std::string require_record(const Path& path) {
  std::optional<std::string> record = load_record(path);
  if (!record) throw DamagedRecord(path);
  return std::move(*record);
}

void open_samples(Plan& plan) {
  const Path path = plan.folder / planned_samples_name;
  if (file_type(path) == FileType::missing) throw DamagedRecord(path);
  plan.samples = std::make_unique<RecordFile>(File::open(path),
                                              plan.shards.empty() ? 0 : plan.shards.back().end);
}

}  // namespace

void store_plan(const PipelineContext& context, DraftFolder& draft, Plan& plan) {
  plan.samples->sync();
  if (plan.parts > 0) store_inputs(context, draft.path());
  save_record(draft.path() / head_name, to_record(this_build(), plan));
  plan.folder = draft.commit_as_plan();
  open_samples(plan);
}

std::optional<Plan> load_plan(const StagingDir& staging) {
  const std::optional<Path> folder = staging.plan_folder();
  if (!folder) return std::nullopt;
  const std::string head = require_record(*folder / head_name);
  std::string build;
  from_record(head, build);
  if (build != this_build()) {
    throw_usage_error(staging.dataset(),
                      message("the plan in this folder was made by another build of shardpack, so "
                              "the shards could differ. That build was {}, and this build is {}. "
                              "Use the same build, or pass <overwrite> to start again",
                              build, this_build()));
  }
  Plan plan;
  plan.folder = *folder;
  from_record(head, build, plan);
  open_samples(plan);
  return plan;
}

void reopen_inputs(const Plan& plan, PlanInputs& inputs) {
  std::vector<StoredSource> sources;
  std::vector<StoredContainer> containers;
  from_record(require_record(plan.folder / inputs_name), sources, containers);
  OpenFolders folders;
  for (const auto& [path, archive] : sources) {
    inputs.sources.push_back({.folder = folders.open(path), .archive = archive});
  }
  const bool holds_open = Containers::can_hold_open(containers.size());
  for (const auto& [source, path, stamp, spool] : containers) {
    const Path file = path.empty() ? plan.folder / spool : sources[source].folder / path;
    inputs.containers.add(
        {path.empty() || holds_open ? std::make_shared<const File>(File::open(file)) : nullptr,
         source, path, stamp});
  }
}

}  // namespace shard
