// The index job: adds a manifest, indexes and checksums to tars that other tools made.
#include <shard/edit.h>
#include <unistd.h>

#include <algorithm>

#include "base/message.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "pipeline/interrupted_publication.h"
#include "pipeline/write_job.h"
#include "query/media_meter.h"
#include "reader/locate/shard_splits.h"
#include "reader/scan/shard_scanner.h"
#include "writer/staging/staged_shard.h"

namespace shard {
namespace {

/// The tars that were named, ignoring any manifest in their folder.
ShardSet locate_tars(const Job& job, const AdoptOptions& options, FindingLog& findings) {
  FindingLog found;
  const Path first = options.inputs.empty() ? "" : options.inputs.front();
  ShardSet set = locate_shards(job, options.inputs, {}, found, {.takes_unlisted = true});
  if (!options.overwrite)
    require_no_error(found, message(". Or pass <overwrite> to index the tars as they are now"));
  if (set.shards.empty())
    throw_usage_error(first, "this input contains no tar files. Pass tar files or their folder");
  Findings accepted = found.findings();
  const auto is_error = [](const auto& finding) { return finding.severity == Severity::error; };
  std::erase_if(accepted.listed, is_error);
  std::erase_if(accepted.counts, is_error);
  findings.add(std::move(accepted));
  findings.add(set.split_findings);

  set.folder = folder_of(set.shards.front().path);
  std::set<std::string> stems;
  for (const ShardFile& shard : set.shards) {
    if (shard.manifest && !shard.manifest->is_adopted)
      throw_usage_error(set.folder,
                        "shardpack wrote this dataset, so the dataset does not need `shardpack "
                        "index`. To rebuild lost indexes, run `shardpack convert`");
    if (shard.pipe_copy || !shard.type.is_tar())
      throw_usage_error(shard.name(),
                        "only tar files can be indexed. For other shards, use `shardpack convert`");
    if (real_path(folder_of(shard.path)) != real_path(set.folder))
      throw_usage_error(
          shard.path,
          "this tar is not in the same folder as the first tar. Index one folder at a time");
    if (!is_tar_name(shard.path.filename().native()) || !is_utf8(shard.path.filename().native()) ||
        !stems.insert(index_name(shard.path.filename().native())).second) {
      throw_usage_error(shard.path,
                        "this file name cannot be used for a shard. The name must be unique, be "
                        "valid UTF-8, and end in a tar extension such as .tar. Rename the file");
    }
  }
  return set;
}

StagedShard index_one(Job& job, const ScanSettings& settings, const BlockRing& ring,
                      ShardFile shard, const Path& folder, FindingLog& findings) {
  const std::string split = shard.named_split;
  // A tar that was accepted as empty is accepted again.
  if (shard.recorded != nullptr && shard.recorded->samples == 0 &&
      shard.recorded->bytes == shard.bytes)
    shard.external_count = {std::string(manifest_name), 0};
  shard.recorded = nullptr;
  IndexBuilder builder(false);
  std::optional<Finding> merged;
  std::string source;
  std::map<std::uint64_t, MediaMeter> meters;  // by the offsets of a sample's members
  const auto measure = [&](const ScannedMember& member, std::uint64_t at, std::string_view piece) {
    if (!is_media_field(member.field)) return;
    if (at == 0) meters.erase(member.extent.offset);
    meters.try_emplace(member.extent.offset, member.field, member.extent.size)
        .first->second.feed(piece);
  };
  const auto add = [&](const ScannedSample& sample) {
    if (!merged) merged = split_in_key(shard, sample.key);
    builder.add_sample(sample.key);
    for (std::size_t i = 0; i < sample.members.size(); ++i) {
      sample.get_source(i, source);
      const ScannedMember& member = sample.members[i];
      const auto meter = meters.extract(member.extent.offset);
      builder.add_member(member.field, source, member.extent,
                         meter ? meter.mapped().image() : std::nullopt,
                         meter ? meter.mapped().media() : std::nullopt);
    }
  };
  FindingLog found;
  const ScanResult read = scan_shard(job, settings, ring, shard, found,
                                     {.take = add, .wants_checksums = true, .on_piece = measure});
  require_no_error(found,
                   ". Nothing was indexed. Run `shardpack repair` to save the intact samples");
  findings.add(found.findings());
  if (merged) findings.add(*merged);
  return stage_indexes(folder,
                       {.name = shard.path.filename(),
                        .split = split,
                        .bytes = read.end.stored_bytes,
                        .crc = read.end.stored_crc,
                        .type = shard.type},
                       builder.finish(read.parsed.bytes, read.parsed.crc));
}

std::vector<StagedShard> index_all(Job& job, const ShardSet& set, const Path& folder,
                                   FindingLog& findings) {
  EngineSelector engines(job);
  const ScanSettings settings = choose_scan_settings(job, engines, set, false);
  job.begin_step("indexing", set.bytes);
  std::vector<StagedShard> shards(set.shards.size());
  WorkCounter counter(shards.size());
  job.run_workers(settings.workers, [&] {
    const BlockRing ring(settings.slots, settings.block_bytes);
    while (const auto i = counter.next())
      shards[*i] = index_one(job, settings, ring, set.shards[*i], folder, findings);
  });
  return shards;
}

/// A shard that the manifest lists must be unchanged, or indexing it again would hide its damage.
void merge_into(Manifest& manifest, std::span<const StagedShard> shards, const Path& folder) {
  std::map<std::string, ShardEntry> entries;
  for (ShardEntry& entry : manifest.shards) entries[entry.name] = std::move(entry);
  std::set<std::string> fields(manifest.fields.begin(), manifest.fields.end());
  for (const StagedShard& shard : shards) {
    ShardEntry& entry = entries.try_emplace(shard.entry.name, shard.entry).first->second;
    if (entry.crc != shard.entry.crc || entry.bytes != shard.entry.bytes) {
      throw make_error(ErrorKind::data, {.path = folder / entry.name},
                       message("this tar has changed since it was indexed. Restore the tar, or "
                               "pass <overwrite> if the change was intended"));
    }
    const std::string split = entry.split;
    entry = shard.entry;
    entry.split = split;
    for (const std::string& field : shard.fields.all()) fields.insert(valid_utf8(field));
  }
  manifest.fields.assign(fields.begin(), fields.end());
  manifest.shards.clear();
  for (auto& [name, entry] : entries) manifest.shards.push_back(std::move(entry));
  std::ranges::stable_sort(manifest.shards, {}, &ShardEntry::split);
}

/// The manifest is moved last, since an index that it does not list is harmless.
void move_in(const Manifest& manifest, std::span<const StagedShard> shards, const Path& draft,
             const Path& folder, bool replaces) {
  const Path hidden = hidden_folder(folder);
  write_file(draft / manifest_name, encode_manifest(manifest));
  write_file(adoption_mark(folder), "");
  if (replaces) remove_file(hidden / manifest_name);
  remove_tree(exports_folder(folder));
  sync_folder(hidden);
  for (const StagedShard& shard : shards) {
    for (const std::string& name : {index_name(shard.entry.name), dali_name(shard.entry.name)}) {
      rename_if_there(draft / name, hidden / name);
    }
  }
  sync_folder(hidden);
  rename_file(draft / manifest_name, hidden / manifest_name);
  sync_folder(hidden);
}

/// The manifest to which the tars in `shards` are added, for the dataset in `folder`.
Manifest earlier_manifest(const AdoptOptions& options, const Path& folder, const Path& shards) {
  Manifest manifest{.is_adopted = true};
  if (folder != shards) manifest.shard_folder = real_path(shards);
  if (!is_utf8(manifest.shard_folder))
    throw_usage_error(shards, "the path of this folder is not valid UTF-8. Rename the folder");
  const std::optional<Manifest> earlier = options.overwrite ? std::nullopt : load_manifest(folder);
  if (earlier && earlier->shard_folder != manifest.shard_folder) {
    throw_usage_error(folder,
                      message("this folder has the index of the shards in {}. Choose another "
                              "folder, or pass <overwrite> to replace that index",
                              shard_folder(folder, *earlier).native()));
  }
  return earlier.value_or(manifest);
}

/// Tars there would look like the dataset's own.
void require_index_folder(const Path& folder) {
  require_local_path(folder);
  if (file_type(folder) == FileType::missing) return;
  if (file_type(folder) == FileType::folder &&
      std::ranges::none_of(list_folder(folder), [](const std::string& name) {
        return name == manifest_name || format_by_name(name).has_value();
      })) {
    return;
  }
  throw_usage_error(folder,
                    "the index needs a folder of its own, without shards. Choose a new folder");
}

PackResult index_tars(Job& job, const AdoptOptions& options, const ShardSet& set,
                      const Path& folder, FindingLog& findings) {
  const OutputFolder output(folder, {.anything = true});
  if (output.staging().plan_folder() || !find_own_files(folder).empty()) {
    throw_usage_error(folder,
                      "this folder contains the output of another shardpack command. Finish that "
                      "command first, or move the tars to a separate folder");
  }
  Manifest manifest = earlier_manifest(options, folder, set.folder);
  const DraftFolder draft(output.staging(), "indexes");
  const std::vector<StagedShard> shards = index_all(job, set, draft.path(), findings);
  merge_into(manifest, shards, set.folder);
  if (job.is_strict()) require_no_warning(findings.findings(), "nothing was indexed");
  job.checkpoint();
  move_in(manifest, shards, draft.path(), folder, options.overwrite);
  return with_timings(job, {.dataset = describe(manifest), .findings = findings.findings()});
}

}  // namespace

PackResult adopt(const AdoptOptions& options, const Runtime& runtime) {
  Job job(runtime);
  FindingLog findings;
  if (const auto url = std::ranges::find_if(options.inputs, is_url);
      url != options.inputs.end() && options.output.empty()) {
    throw_usage_error(without_secrets(*url),
                      "shards at a URL cannot be indexed in place. Pass -o DIR to write the index "
                      "to a local folder");
  }
  const ShardSet set = locate_tars(job, options, findings);
  const bool is_in_place =
      options.output.empty() || real_path(options.output) == real_path(set.folder);
  if (!is_in_place || is_url(set.folder)) require_index_folder(options.output);
  if (is_in_place && access(set.folder.c_str(), W_OK) != 0) {
    throw Error(ErrorKind::io, {.path = set.folder},
                "this folder is not writable. Pass -o DIR to write the index to another folder");
  }
  const Path& folder = is_in_place ? set.folder : options.output;
  return InterruptedPublication(folder).reported_by(
      [&] { return index_tars(job, options, set, folder, findings); });
}

}  // namespace shard
