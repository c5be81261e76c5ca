// Locks and loads a dataset, and reads its samples and its list of skipped files.
#include "jobs/edit/locked_dataset.h"

#include <algorithm>

#include "base/message.h"
#include "pipeline/output_format.h"
#include "reader/scan/shard_scanner.h"
#include "source/files/text_file.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

/// An adopted tar may have members outside any sample, which its index omits and a rewrite loses.
void require_only_samples(Job& job, ShardFile shard) {
  shard.recorded = nullptr;
  const std::unique_ptr<Engine> engine = make_inline_engine();
  FindingLog found;
  scan_shard(job, {.engine = engine.get()}, BlockRing(1, 256 << 10), shard, found, {});
  for (const Finding& finding : found.findings().listed) {
    if (finding.code != "ignored_member") continue;
    throw Error(ErrorKind::usage, finding.where,
                "this tar has a member that belongs to no sample, and rewriting the tar would lose "
                "that member. Run `shardpack convert` on the dataset first");
  }
}

void require_own_shards(const Path& folder, const Manifest& manifest) {
  if (manifest.shard_folder.empty()) return;
  throw_usage_error(folder, message("this folder only has an index of the shards in {}, and those "
                                    "are never changed. Write a dataset of your own with "
                                    "`shardpack convert`, and edit that",
                                    manifest.shard_folder));
}

}  // namespace

LockedDataset::LockedDataset(Job& job, const Path& folder, bool is_dry_run)
    : job_(job), folder_(accept_path(folder)) {
  if (is_dry_run || !is_committed(StagingDir(folder)))
    require_own_shards(folder_, require_manifest(folder_));
  if (!is_dry_run) output_.emplace(folder_, OverwritePolicy{.own_dataset = true});
  if (output_ && !output_->is_exclusive()) {
    throw_usage_error(
        folder_,
        "this store ignores conditional writes, so two edits at once could lose samples. "
        "Nothing was changed. Edit a local copy, and write the result with `shardpack "
        "convert COPY -o URL --overwrite`");
  }
  FindingLog found;
  set_ = locate_shards(job, {folder}, {}, found);
  require_no_error(found, ". Nothing was changed");
  if (manifest().has_later_keys) {
    throw_usage_error(
        folder,
        "the manifest has entries from a newer shardpack release or another program, and this edit "
        "would lose them. Use that release, or run `shardpack convert` on the dataset first");
  }
  if (manifest().is_adopted && is_url(folder_)) {
    throw_usage_error(folder_,
                      "shards from another tool cannot be edited in a store. Run `shardpack "
                      "convert` on the dataset first");
  }
  check_skipped_list();
}

/// The edit records a new checksum, so it is the last chance to report a mismatch.
void LockedDataset::check_skipped_list() {
  const std::optional<FileChecksum>& recorded = manifest().skipped_list;
  if (!recorded) return;
  const Path path = hidden_folder(folder_) / skipped_name;
  const FileStatus status = file_status(path);
  FileChecksum found;
  if (status.type == FileType::file) found = {status.stamp.size, crc_of_file(path, &job_)};
  if (found == *recorded) return;
  findings_.add(Severity::warning, "bad_skipped_list", {.path = path},
                "this list of skipped files was changed or lost. The edit uses the list as it is "
                "now. The samples are not affected");
}

TargetOptions LockedDataset::target_like(std::size_t shard) const {
  std::optional<TargetOptions> target = options_for(set_.shards[shard].type);
  if (!target) {
    throw Error(ErrorKind::usage, set_.shards[shard].at(),
                "shardpack cannot write shards with the same compression as this one. Run "
                "`shardpack convert` on the dataset first");
  }
  target->raw = manifest().texts("raw");
  const std::vector<std::string> codec = manifest().texts("compress");
  if (ShardType{target->format}.is_parquet() && !codec.empty()) {
    target->compression = codec.front() == "gzip" ? Compression::gzip : Compression::zstd;
  }
  const auto level = manifest().options.find("level");
  if (level != manifest().options.end() && std::holds_alternative<std::uint64_t>(level->second)) {
    target->level = static_cast<int>(std::get<std::uint64_t>(level->second));
  }
  return *target;
}

PackOptions LockedDataset::options_for_rewriting(std::size_t shard) const {
  PackOptions options =
      resolve_defaults({.sources = {folder_}, .output = folder_}, Order::keep, ImageMode::trust);
  options.target = target_like(shard);
  validate(options.target);
  return options;
}

void LockedDataset::require_rewritable(const std::set<std::string>& names, std::size_t like) const {
  for (const ShardFile& shard : set_.shards) {
    if (!names.contains(shard.recorded->name)) continue;
    if (manifest().is_adopted) require_only_samples(job_, shard);
    if (shard.type == set_.shards[like].type) continue;
    throw Error(ErrorKind::usage, shard.at(),
                "this shard is compressed differently from the other shards. Run `shardpack "
                "convert` on the dataset first");
  }
}

void LockedDataset::for_each_sample(
    const std::function<void(std::size_t, const ScannedSample&)>& visit) const {
  EngineSelector engines(job_);
  const ScanSettings settings = choose_scan_settings(job_, engines, set_, true);
  job_.run_each(settings.workers, set_.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set_.shards[number];
    const auto take = [&](const ScannedSample& sample) { visit(number, sample); };
    if (const std::optional<Index> index = load_index(shard.index_folder(), *shard.recorded)) {
      visit_indexed(*index, take);
      return;
    }
    FindingLog found;
    scan_shard(job_, settings, BlockRing(settings.slots, settings.block_bytes), shard, found,
               {take});
    require_no_error(found, ". Nothing was changed");
  });
}

void LockedDataset::for_each_skip(const std::function<void(std::string_view)>& visit) const {
  constexpr std::size_t max_line_bytes = 256 << 20;
  const Path path = hidden_folder(folder_) / skipped_name;
  if (file_type(path) == FileType::missing) return;
  for_each_line(job_, FileRange::of(File::open(path), path), "\n", max_line_bytes, visit);
}

}  // namespace shard
