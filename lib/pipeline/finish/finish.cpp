// Collects the shards' receipts, builds the manifest and the list of skipped files, and publishes.
#include "pipeline/finish/finish.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "formats/manifest/counts.h"
#include "formats/media/kind.h"
#include "io/sort/sorter.h"
#include "pipeline/output_format.h"
#include "pipeline/stored_options.h"
#include "pipeline/write/source_digest.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

[[noreturn]] void throw_lost_shard(const Path& path) {
  throw_usage_error(path, message("this shard was written, but is now missing or damaged. Pass "
                                  "<overwrite> to start again"));
}

void require_all_written(const StagingDir& staging, const Plan& plan,
                         std::span<const StagedShard> shards) {
  std::set<std::uint64_t> parts;
  const bool is_sealed = staging.is_sealed();
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (!shards[i].entry.name.empty()) continue;
    if (is_sealed || plan.parts == 0) throw_lost_shard(staging.folder_of(plan.shards[i].name));
    parts.insert(i % plan.parts);
  }
  if (parts.empty()) return;
  const bool is_one = parts.size() == 1;
  throw_usage_error(staging.dataset(),
                    message("{} of {} {} missing or unfinished: {} {}. Run `shardpack run {} "
                            "--part {}/{}`{}, then run `shardpack finish` again",
                            with_commas(parts.size()), counted(plan.parts, "part"),
                            is_one ? "is" : "are", is_one ? "part" : "parts", as_ranges(parts),
                            shell_word(staging.dataset().native()), is_one ? as_ranges(parts) : "I",
                            plan.parts, is_one ? "" : " for each of these numbers I"));
}

/// Adds up every shard's receipt, and returns the shards in the plan's order.
std::vector<StagedShard> collect_receipts(Job& job, const StagingDir& staging, const Plan& plan,
                                          ReceiptTotals& totals, Sorter& skipped) {
  const auto list = [&](std::string_view line) { skipped.add(line); };
  SkipLog::read(plan.folder, plan.log.skips, list);
  plan.fetch_shards(staging);
  const bool verify = !staging.is_sealed();
  std::vector<StagedShard> shards(plan.shards.size());
  job.run_each(job.threads(), shards.size(), [&](std::size_t i) {
    std::optional<ShardReceipt> receipt = load_receipt(job, staging, plan, plan.shards[i], verify);
    if (!receipt) return;
    SkipLog::read(staging.folder_of(plan.shards[i].name), receipt->skips, list);
    totals.add(*receipt);
    shards[i] = std::move(receipt->shard);
  });
  require_all_written(staging, plan, shards);
  return shards;
}

/// Otherwise it would depend on the node which AVIF images are validated and converted.
void require_one_avif_decoder(const StagingDir& staging, const std::set<std::string>& decoders) {
  if (decoders.size() < 2) return;
  throw_usage_error(
      staging.dataset(),
      message("the shards were written with different AVIF decoders ({}). Install the same AVIF "
              "support on every node. Then run the parts again, or pass <resume>",
              joined(std::vector(decoders.begin(), decoders.end()), " and ")));
}

/// `add` keeps the decoders of the earlier samples.
void record_avif_decoders(Manifest& manifest, std::set<std::string> decoders) {
  for (const std::string& earlier : manifest.texts(avif_decoder_option)) decoders.insert(earlier);
  record_list(manifest.options, avif_decoder_option, {decoders.begin(), decoders.end()});
}

/// For a sealed staging folder, whose shards could not be compared with their receipts.
void require_sizes(const StagingDir& staging, std::span<const StagedShard> shards) {
  for (const StagedShard& shard : shards) {
    const Path path = staging.folder_of(shard.entry.name) / staged_name(shard.entry.name);
    if (file_status(path).stamp.size != shard.entry.bytes) throw_lost_shard(path);
  }
}

FileChecksum write_lines(const Path& path, Sorter& lines) {
  const File file = File::create(path);
  FileChecksum written;
  std::string pending;
  const auto flush = [&] {
    file.write(written.bytes, as_bytes(pending));
    written = {written.bytes + pending.size(), crc32c(as_bytes(pending), written.crc)};
    pending.clear();
  };
  lines.drain([&](std::string_view line) {
    pending.append(line).append(1, '\n');
    if (pending.size() >= 64 * page_bytes) flush();
  });
  flush();
  file.sync();
  return written;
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

/// Each of `fresh` replaces the base's shard of the same name, or else is appended to its split.
std::vector<ShardEntry> merge_shards(const BaseDataset& base, std::vector<ShardEntry> fresh) {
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

/// The advice that ends the `mixed_fields` warning.
const char* mixed_fields_remedy(const Plan& plan, std::span<const std::string> fields) {
  const auto is_image = [](const std::string& field) { return is_primary_image_field(field); };
  // Encoding would turn unpaired masks into JPEG samples of their own.
  if (std::ranges::count_if(fields, is_image) < 2 || plan.log.has_unpaired_files()) {
    return "add the missing files, or pack each kind of sample separately";
  }
  return "add the missing files, or pack each kind of sample separately. If none of the images is "
         "a mask, you can also convert them all to jpg with --images encode";
}

Manifest build_manifest(const Plan& plan, const BaseDataset* base, std::vector<ShardEntry> fresh,
                        const FieldSets& fields, const SkipSummary& skips, FindingLog& findings) {
  const std::vector<std::string> all_fields = fields.all();
  // attach reports the samples that it leaves without a field.
  if (auto warning = fields.warning(mixed_fields_remedy(plan, all_fields));
      warning && !plan.stages.adds_members)
    findings.add(std::move(*warning));
  Manifest manifest = base != nullptr ? base->manifest : Manifest{.options = plan.recorded};
  record_list(manifest.options, row::shared_columns_option, plan.column_plan.shared);
  manifest.classes = plan.classes;
  manifest.fields = all_fields;
  manifest.plan_digest =
      base == nullptr || base->change != BaseChange::removes_samples ? plan.digest : "";
  for (const auto& [reason, count] : skips.by_reason()) manifest.skipped_by_reason[reason] += count;
  manifest.shards = base != nullptr ? merge_shards(*base, std::move(fresh)) : std::move(fresh);
  if (base == nullptr) return manifest;

  for (const auto& [reason, count] : base->unlisted) {
    std::uint64_t& left = manifest.skipped_by_reason[reason];
    left -= std::min(left, count);
    if (left == 0) manifest.skipped_by_reason.erase(reason);
  }
  const std::vector<std::string>& kept = base->kept_fields;
  const bool gains_samples = base->change == BaseChange::adds_samples;
  if (gains_samples && manifest.fields != kept) {
    findings.add(Severity::warning, "mixed_fields", {},
                 fmt::format("the new samples have the fields {}, but the old samples have {}. "
                             "Loaders fail on a missing field or drop an extra field",
                             listed(manifest.fields), listed(kept)));
  }
  if (gains_samples && is_uneven(describe(manifest))) {
    Finding warning = uneven_shards_warning();
    warning.message +=
        ". To also mix the new samples with the old ones, use `shardpack convert --order shuffle`";
    findings.add(std::move(warning));
  }
  std::set<std::string> all(kept.begin(), kept.end());
  all.insert(manifest.fields.begin(), manifest.fields.end());
  manifest.fields.assign(all.begin(), all.end());
  return manifest;
}

void warn_of_stray_shards(const Plan& plan, const Path& output, const ForeignFiles& foreign,
                          FindingLog& findings) {
  const Format format = shard_type_of(plan.options.target).format;
  std::vector<std::string> strays = foreign.names();
  std::erase_if(strays, [&](const std::string& name) { return format_by_name(name) != format; });
  if (strays.empty()) return;
  findings.add(Severity::warning, "stray_shard", {.path = output},
               fmt::format("this folder also contains {}. A loader that reads *{} would treat such "
                           "files as part of the dataset. Move them to another folder",
                           listed(strays), suffix_of({format})));
}

/// Every planned sample must be in a shard, or have been listed as skipped since planning.
void assert_all_counted(const Plan& plan, std::span<const StagedShard> shards,
                        const SkipSummary& skips) {
  std::uint64_t samples_in = plan.log.skips.samples.count(Severity::warning);
  for (const PlannedShard& shard : plan.shards) samples_in += shard.samples;
  std::uint64_t samples_out = skips.samples.count(Severity::warning);
  for (const StagedShard& shard : shards) samples_out += shard.entry.samples;
  if (samples_in == samples_out) return;
  throw std::logic_error(
      fmt::format("{} samples were planned, but {} were written or listed as skipped", samples_in,
                  samples_out));
}

std::set<std::string> files_to_retire(const BaseDataset* base, const Path& output) {
  if (base == nullptr) return find_own_files(output);
  std::set<std::string> retired = base->retired;
  for (const auto& [name, content] : encode_count_files(base->manifest)) retired.insert(name);
  return retired;
}

}  // namespace

PackResult finish(Job& job, const StagingDir& staging, Plan plan, const BaseDataset* base) {
  job.begin_step("finishing");
  plan.samples.reset();  // on NFS, an open file would pin the staging folder
  const bool was_sealed = staging.is_sealed();
  ReceiptTotals totals(staging.path());
  totals.add(plan.log);
  Sorter skipped(job, staging.path(), job.memory_for(memory_share::skipped_sort));
  std::vector<StagedShard> shards = collect_receipts(job, staging, plan, totals, skipped);
  require_one_avif_decoder(staging, totals.avif_decoders);
  totals.sample_rates.warn_if_mixed(totals.findings);
  totals.skips.enforce(plan.options.max_skipped, plan.log.found);

  staging.seal();
  shards = balance(job, staging, plan, std::move(shards), totals, base == nullptr);
  if (shards.empty() && !plan.shards.empty())
    throw totals.skips.nothing_left(plan.options.sources.front());
  if (was_sealed) require_sizes(staging, shards);
  const SkipSummary skips = totals.skips.close();
  assert_all_counted(plan, shards, skips);
  SkipLog::read(staging.path(), skips, [&](std::string_view line) { skipped.add(line); });
  const FileChecksum skipped_list = write_lines(staging.path() / skipped_name, skipped);

  const std::vector<StagedRename> renames = name_shards(plan, shards);
  std::vector<ShardEntry> entries;
  FieldSets fields;
  for (const StagedShard& shard : shards) {
    entries.push_back(shard.entry);
    entries.back().name = renames[entries.size() - 1].name;
    fields.merge(shard.fields);
  }
  Manifest manifest =
      build_manifest(plan, base, std::move(entries), fields, skips, totals.findings);
  record_avif_decoders(manifest, totals.avif_decoders);
  manifest.skipped_list = skipped_list;
  manifest.source_digest = manifest.plan_digest.empty() ? "" : format_digest(totals.source_digest);
  const ForeignFiles foreign(staging.dataset());
  require_free_names(plan, base, foreign);
  if (base == nullptr) warn_of_stray_shards(plan, staging.dataset(), foreign, totals.findings);
  enforce_strict(job, plan, totals.findings.findings(), skips);
  job.checkpoint();
  publish(staging, manifest, renames, files_to_retire(base, staging.dataset()));
  return totals.result(plan, manifest, skips);
}

PackResult planned_result(const Plan& plan, const FieldSets& fields, const BaseDataset* base) {
  ReceiptTotals totals;
  totals.add(plan.log);
  std::vector<ShardEntry> entries = planned_balance(plan, totals);
  if (plan.parts > plan.shards.size()) {
    totals.findings.add(
        Severity::note, "idle_parts", {},
        fmt::format("the dataset has only {}, so parts {} and above have nothing to do",
                    counted(plan.shards.size(), "shard"), plan.shards.size()));
  }
  const SkipSummary skips = totals.skips.close();
  const Manifest manifest =
      build_manifest(plan, base, std::move(entries), fields, skips, totals.findings);
  return totals.result(plan, manifest, skips);
}

PackResult part_result(Job& job, const StagingDir& staging, const Plan& plan, Part part) {
  ReceiptTotals totals;
  Manifest manifest{.classes = plan.classes};
  FieldSets fields;
  for (const PlannedShard* shard : plan.shards_of(part)) {
    const std::optional<ShardReceipt> receipt = load_receipt(job, staging, plan, *shard, false);
    if (!receipt) {
      throw Error(ErrorKind::io, {.path = staging.folder_of(shard->name)},
                  "this shard was written, but is now missing. Run the part again");
    }
    totals.add(*receipt);
    manifest.shards.push_back(receipt->shard.entry);
    fields.merge(receipt->shard.fields);
  }
  manifest.fields = fields.all();
  const SkipSummary skips = totals.skips.close();
  manifest.skipped_by_reason = skips.by_reason();
  enforce_strict(job, plan, totals.findings.findings(), skips);
  return totals.result(plan, manifest, skips);
}

}  // namespace shard
