#include "pipeline/finish/finish.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/manifest/counts.h"
#include "io/sort/sorter.h"
#include "pipeline/finish/balance.h"
#include "pipeline/output_format.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

void require_all_written(const StagingDir& work, const Plan& plan,
                         std::span<const StagedShard> shards) {
  std::set<std::uint64_t> parts;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (!shards[i].entry.name.empty()) continue;
    if (work.is_sealed() || plan.parts == 0) {
      throw Error(ErrorKind::usage, {.path = work.folder_of(plan.shards[i].name)},
                  "this finished shard is lost or damaged; start again with --overwrite");
    }
    parts.insert(i % plan.parts);
  }
  if (parts.empty()) return;
  throw Error(
      ErrorKind::usage, {.path = work.dataset()},
      fmt::format("missing or unfinished, of {}: {} {}; run {} with `shardpack run {} --part "
                  "{}/{}`, and finish again",
                  counted(plan.parts, "part"), parts.size() == 1 ? "part" : "parts",
                  as_ranges(parts), parts.size() == 1 ? "it" : "each",
                  shell_word(work.dataset().native()), parts.size() == 1 ? as_ranges(parts) : "I",
                  plan.parts));
}

/// Takes in every shard's done record, and returns the shards in the plan's order.
std::vector<StagedShard> gather(Job& job, const StagingDir& work, const Plan& plan,
                                ReceiptTotals& totals, Sorter& skipped) {
  const auto list = [&](std::string_view line) { skipped.add(line); };
  SkipLog::read(plan.folder, plan.skips, list);
  const bool verify = !work.is_sealed();
  std::vector<StagedShard> shards(plan.shards.size());
  job.run_each(job.threads(), shards.size(), [&](std::size_t i) {
    std::optional<ShardReceipt> done = load_receipt(job, work, plan, plan.shards[i], verify);
    if (!done) return;
    SkipLog::read(work.folder_of(plan.shards[i].name), done->skips, list);
    totals.add(*done);
    shards[i] = std::move(done->shard);
  });
  require_all_written(work, plan, shards);
  return shards;
}

/// For sealed work, whose shards could not be compared with their done records.
void require_sizes(const StagingDir& work, std::span<const StagedShard> shards) {
  for (const StagedShard& shard : shards) {
    const Path path = work.folder_of(shard.entry.name) / staged_name(shard.entry.name);
    if (file_status(path).stamp.size == shard.entry.bytes) continue;
    throw Error(ErrorKind::usage, {.path = path},
                "this finished shard is lost or damaged; start again with --overwrite");
  }
}

void write_lines(const Path& path, Sorter& lines) {
  const File file = File::create(path);
  std::uint64_t written = 0;
  std::string pending;
  const auto flush = [&] {
    file.write(written, as_bytes(pending));
    written += pending.size();
    pending.clear();
  };
  lines.drain([&](std::string_view line) {
    pending.append(line).append(1, '\n');
    if (pending.size() >= 64 * page_bytes) flush();
  });
  flush();
  file.sync();
}

/// Returns all fields.
std::vector<std::string> judge_fields(const FieldSets& fields, FindingLog& findings) {
  if (auto warning = fields.warning("supply the missing files, pack each kind on its own, or make "
                                    "all images jpg with --images encode")) {
    findings.add(std::move(*warning));
  }
  return fields.all();
}

/// Shards that came out empty leave no gap in the names.
std::vector<StagedRename> name_shards(const Plan& plan, std::span<const StagedShard> shards) {
  std::vector<StagedRename> renames;
  auto planned = plan.shards.begin();
  for (const StagedShard& shard : shards) {
    while (planned->split != shard.entry.split) ++planned;
    renames.push_back({shard.entry.name, shard.is_rebalanced, (planned++)->name});
  }
  return renames;
}

/// Each of `fresh` takes the place of the shard of its name, or else follows its split.
std::vector<ShardEntry> edited(const BaseDataset& base, std::vector<ShardEntry> fresh) {
  std::map<std::string, ShardEntry*> by_name;
  for (ShardEntry& entry : fresh) by_name[entry.name] = &entry;
  std::vector<ShardEntry> shards;
  std::map<std::string, std::size_t> split_order;
  for (const ShardEntry& old : base.manifest.shards) {
    split_order.emplace(old.split, split_order.size());
    if (!base.retired.contains(old.name)) shards.push_back(old);
    if (const auto node = by_name.extract(old.name)) shards.push_back(*node.mapped());
  }
  for (const ShardEntry& entry : fresh) {
    split_order.emplace(entry.split, split_order.size());
    if (by_name.contains(entry.name)) shards.push_back(entry);
  }
  std::ranges::stable_sort(shards, {},
                           [&](const ShardEntry& shard) { return split_order.at(shard.split); });
  return shards;
}

Manifest build_manifest(const Plan& plan, std::vector<ShardEntry> fresh, const FieldSets& fields,
                        const SkipSummary& skips, FindingLog& findings) {
  Manifest manifest = plan.base ? plan.base->manifest : Manifest{.options = plan.recorded};
  manifest.classes = plan.classes;
  manifest.fields = judge_fields(fields, findings);
  manifest.plan_digest = plan.base && plan.base->is_removal ? "" : plan.digest_text();
  for (const auto& [reason, count] : skips.by_reason()) manifest.skipped_by_reason[reason] += count;
  manifest.shards = plan.base ? edited(*plan.base, std::move(fresh)) : std::move(fresh);
  if (!plan.base) return manifest;

  const std::vector<std::string>& kept = plan.base->kept_fields;
  if (!plan.base->is_removal && manifest.fields != kept) {
    findings.add(Severity::warning, "mixed_fields", {},
                 fmt::format("the new samples have {}, and the old ones {}. Loaders fail on a "
                             "missing field or drop an extra one",
                             listed(manifest.fields), listed(kept)));
  }
  std::set<std::string> all(kept.begin(), kept.end());
  all.insert(manifest.fields.begin(), manifest.fields.end());
  manifest.fields.assign(all.begin(), all.end());
  return manifest;
}

void judge_neighbours(const Plan& plan, const Path& output, FindingLog& findings) {
  const ForeignFiles beside_output(output);
  if (plan.base && plan.base->is_removal) return;
  for (const PlannedShard& shard : plan.shards) beside_output.require_free(shard.name);
  const Format layout = shard_type_of(plan.options.target).format;
  std::vector<std::string> strays = beside_output.names();
  std::erase_if(strays, [&](const std::string& name) { return format_by_name(name) != layout; });
  if (strays.empty() || plan.base) return;
  findings.add(Severity::warning, "stray_shard", {.path = output},
               fmt::format("it also holds {}, which a reader of *{} would take for part "
                           "of the dataset; move such files away",
                           listed(strays), suffix_of({layout})));
}

std::set<std::string> files_to_retire(const Plan& plan, const Path& output) {
  if (!plan.base) return find_own_files(output);
  std::set<std::string> retired = plan.base->retired;
  for (const auto& [name, content] : encode_count_files(plan.base->manifest)) retired.insert(name);
  return retired;
}

void start_from(const Plan& plan, ReceiptTotals& totals) {
  totals.skips.add(plan.skips);
  totals.findings.add(plan.findings);
}

PackResult report(const Plan& plan, const Manifest& manifest, const ReceiptTotals& totals,
                  const SkipSummary& skips) {
  PackResult result{.dataset = describe(manifest),
                    .pairings = plan.pairings,
                    .suggestions = plan.suggestions,
                    .parts = plan.parts};
  totals.report(skips, result);
  return result;
}

}  // namespace

PackResult finish(Job& job, const StagingDir& work, Plan plan) {
  job.begin_step("finishing");
  plan.samples.reset();  // on NFS, an open file would pin the work folder
  const bool was_sealed = work.is_sealed();
  ReceiptTotals totals(work.path());
  start_from(plan, totals);
  Sorter skipped(job, work.path(), job.memory_for(memory_share::skipped_sort));
  std::vector<StagedShard> shards = gather(job, work, plan, totals, skipped);
  totals.skips.enforce(plan.options.max_skipped, plan.found);

  work.seal();
  shards = balance(job, work, plan, std::move(shards), totals);
  if (shards.empty() && !plan.shards.empty())
    throw totals.skips.nothing_left(plan.options.sources.front());
  if (was_sealed) require_sizes(work, shards);
  const SkipSummary skips = totals.skips.close();
  SkipLog::read(work.path(), skips, [&](std::string_view line) { skipped.add(line); });
  write_lines(work.path() / skipped_name, skipped);

  const std::vector<StagedRename> renames = name_shards(plan, shards);
  std::vector<ShardEntry> entries;
  FieldSets fields;
  for (const StagedShard& shard : shards) {
    entries.push_back(shard.entry);
    entries.back().name = renames[entries.size() - 1].name;
    fields.merge(shard.fields);
  }
  const Manifest manifest =
      build_manifest(plan, std::move(entries), fields, skips, totals.findings);
  judge_neighbours(plan, work.dataset(), totals.findings);
  job.checkpoint();
  publish(work, manifest, renames, files_to_retire(plan, work.dataset()));
  return report(plan, manifest, totals, skips);
}

PackResult dry_run_result(const Plan& plan) {
  ReceiptTotals totals;
  start_from(plan, totals);
  std::vector<ShardEntry> entries = planned_balance(plan, totals);
  if (plan.parts > plan.shards.size()) {
    totals.findings.add(Severity::note, "idle_parts", {},
                        fmt::format("with {}, the parts from {} on have nothing to do",
                                    counted(plan.shards.size(), "shard"), plan.shards.size()));
  }
  const SkipSummary skips = totals.skips.close();
  return report(plan, build_manifest(plan, std::move(entries), plan.fields, skips, totals.findings),
                totals, skips);
}

PackResult sum_up(Job& job, const StagingDir& work, const Plan& plan, Part part) {
  ReceiptTotals totals;
  Manifest manifest{.classes = plan.classes};
  FieldSets fields;
  for (std::size_t i = part.index; i < plan.shards.size(); i += part.count) {
    const std::optional<ShardReceipt> done = load_receipt(job, work, plan, plan.shards[i], false);
    if (!done) {
      throw Error(ErrorKind::io, {.path = work.folder_of(plan.shards[i].name)},
                  "this finished shard has vanished; run the part again");
    }
    totals.add(*done);
    manifest.shards.push_back(done->shard.entry);
    fields.merge(done->shard.fields);
  }
  manifest.fields = fields.all();
  const SkipSummary skips = totals.skips.close();
  manifest.skipped_by_reason = skips.by_reason();
  return report(plan, manifest, totals, skips);
}

PackResult found_finished(const Manifest& manifest) {
  return {
      .dataset = describe(manifest), .kept_shards = manifest.shards.size(), .was_finished = true};
}

PackResult timed(const Job& job, PackResult result) {
  result.seconds = job.seconds();
  result.seconds_by_step = job.seconds_by_step();
  return result;
}

}  // namespace shard
