#include "pipeline/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "dataset/dataset_files.h"
#include "formats/common/text.h"
#include "formats/index/builder.h"
#include "formats/manifest/counts.h"
#include "formats/mds/layout.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "pipeline/finish/balance.h"
#include "pipeline/output_format.h"
#include "pipeline/plan/sample_summary.h"
#include "pipeline/write/compatibility_check.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

/// `train` if there is one, else the largest.
const SplitSize& main_split(const std::vector<SplitSize>& splits) {
  return *std::ranges::max_element(splits, {}, [](const SplitSize& split) {
    return std::pair(split.name == "train", split.samples);
  });
}

void judge_shard_count(const PlanContext& context, const SplitSize& split, std::uint64_t count,
                       bool is_main) {
  const PackOptions& options = context.options;
  if (is_main && count < reader_count(options)) {
    throw Error(
        ErrorKind::usage, {},
        fmt::format("{} cannot give each of {} a shard; lower --ranks or --workers",
                    counted(split.samples, "sample"), counted(reader_count(options), "reader")));
  }
  if (is_main && count < options.shards.value_or(0)) {
    context.findings.add(Severity::warning, "fewer_shards", {},
                         fmt::format("{} fill only {}, as no shard may be empty",
                                     counted(split.samples, "sample"), counted(count, "shard")));
  }
  if (is_main && options.even && !is_evened(options, split.name)) {
    context.findings.add(Severity::note, "even_ignored", {},
                         fmt::format("--even drops nothing from the split {}, which is not for "
                                     "training",
                                     split.name));
  }
}

/// Writes samples into the plan, shard after shard.
class ShardAssigner {
 public:
  explicit ShardAssigner(Plan& plan) : plan_(plan), shard_(plan.shards.begin()) {
    // An edit's shards would have other names if it were made again.
    for (const PlannedShard& shard : plan.shards) {
      if (!plan.base) digest(shard.name);
    }
    for (const std::string& name : plan.classes) digest(name);
  }

  /// Returns false for a sample that is surplus.
  bool deal(const PlannedSample& sample) {
    if (surplus_ > 0) {
      --surplus_;
      return false;
    }
    if (dealt_ == 0) shard_->begin = plan_.samples->size();
    record_.clear();
    put_sample(record_, sample);
    plan_.samples->append(record_);
    shard_->bytes += sample.tar_bytes();
    shard_->index_bytes += IndexBuilder::sample_bytes(sample.key);

    record_ = sample.key;
    for (const PlannedMember& member : sample.members) {
      shard_->index_bytes += IndexBuilder::member_bytes(sample.key, member.path);
      payload_bytes_ += member.size;
      if (member.modified <= now_)
        plan_.latest_change = std::max(plan_.latest_change, member.modified);
      put_text(record_, member.field);
      put_text(record_, member.is_generated() ? member.content : member.path);
      put(record_, member.size);
      if (member.place.crc) put(record_, *member.place.crc);
    }
    digest(record_);
    if (++dealt_ < shard_->samples) return true;
    require_room(std::exchange(payload_bytes_, 0));
    shard_->end = plan_.samples->size();
    surplus_ = (shard_++)->surplus;
    dealt_ = 0;
    return true;
  }

 private:
  /// Images that are rewritten may shrink, so then only writing can tell.
  void require_room(std::uint64_t payload_bytes) const {
    if (plan_.options.target.format != Format::mds || rewrites_images(plan_.options.images) ||
        payload_bytes <= mds::max_shard_bytes) {
      return;
    }
    throw Error(
        ErrorKind::usage, {.shard = shard_->name},
        fmt::format("it would hold {}, and an MDS shard holds less than 4 GiB; make more shards",
                    byte_size(payload_bytes)));
  }

  void digest(std::string_view text) { plan_.digest = hash64(text, plan_.digest); }

  Plan& plan_;
  std::vector<PlannedShard>::iterator shard_;
  std::uint64_t dealt_ = 0;
  std::uint64_t payload_bytes_ = 0;
  std::uint64_t surplus_ = 0;
  std::string record_;
  std::uint64_t now_ = nanoseconds_now();
};

void require_index_memory(const PlanContext& context, const Plan& plan) {
  const std::uint64_t needed = plan.index_memory() * 3 / 2;
  if (needed <= context.job.memory_bytes()) return;
  throw Error(
      ErrorKind::usage, {},
      fmt::format(
          "the index of a shard of {} does not fit in memory; make more shards, or "
          "pass --memory {}M or more",
          counted(std::ranges::max(plan.shards, {}, &PlannedShard::index_bytes).samples, "sample"),
          divide_up(needed, 1 << 20)));
}

}  // namespace

std::uint64_t Plan::index_memory() const {
  if (shards.empty()) return 0;
  // Its sections, and then the whole.
  return 2 * std::ranges::max_element(shards, {}, &PlannedShard::index_bytes)->index_bytes;
}

std::string Plan::digest_text() const { return fmt::format("{:016x}", digest); }

void add_shards(std::vector<PlannedShard>& shards, const SplitSize& split,
                const ShardRange& range) {
  for (std::uint64_t i = 0; i < range.count; ++i) {
    shards.push_back(
        {{.name = (range.in_folder ? split.name + '/' : "") +
                  shard_name(split.name, range.first + i, range.type),
          .split = split.name,
          .samples = (split.samples / range.count) + (i < split.samples % range.count ? 1 : 0),
          .bytes = tar::trailer_bytes}});
  }
}

std::vector<PlannedShard> lay_out_shards(const PlanContext& context,
                                         std::vector<SplitSize> splits) {
  std::erase_if(splits, [](const SplitSize& split) { return split.samples == 0; });
  const ShardType type = shard_type_of(context.options.target);
  std::vector<PlannedShard> shards;
  for (const SplitSize& split : splits) {
    const bool is_main = &split == &main_split(splits);
    const std::uint64_t count = shard_count(context.options, split.samples, split.bytes, is_main);
    judge_shard_count(context, split, count, is_main);
    // An MDS folder has one list of shards, so each split needs a folder.
    add_shards(shards, split, {type, type.format == Format::mds && splits.size() > 1, 0, count});
    // Only a plain tar can be cut once it is written.
    if (type.is_uncompressed_tar() || !is_evened(context.options, split.name)) continue;
    for (PlannedShard& shard : std::span(shards).last(count)) {
      shard.surplus = std::exchange(shard.samples, split.samples / count) - (split.samples / count);
    }
  }
  return shards;
}

void require_free_names(const PackOptions& options, const ForeignFiles& beside_output) {
  beside_output.require_free(manifest_name);
  for (const std::string& name : count_files_of(shard_type_of(options.target)))
    beside_output.require_free(name);
}

Plan make_plan(const PlanContext& context, SampleSource& source, const Path& folder) {
  Plan plan{.options = context.options,
            .folder = folder,
            .samples = std::make_unique<RecordFile>(
                folder.empty() ? File::temporary(context.scratch)
                               : File::create(folder / planned_samples_name))};
  source.describe(plan);
  for (const PlannedShard& shard : plan.shards) {
    if (!plan.base || !plan.base->retired.contains(shard.name))
      context.beside_output.require_free(shard.name);
  }

  SampleSummary survey(context);
  ShardAssigner dealer(plan);
  source.drain([&](const PlannedSample& sample) {
    if (dealer.deal(sample)) {
      survey.add(sample);
    } else {
      context.skips.add_filtered(sample.skipped(sample.first_file(), evened_out()));
    }
  });
  plan.samples->flush();
  require_index_memory(context, plan);
  plan.fields = survey.finish();
  plan.columns = plan.base ? plan.base->manifest.fields : plan.fields.all();
  plan.has_images = std::ranges::any_of(plan.fields.all(), is_media_field);
  plan.pairings = survey.pairings();
  survey.suggest(plan.suggestions);
  judge_shard_names(context, plan);
  plan.skips = context.skips.close();
  plan.findings = context.findings.findings();
  return plan;
}

}  // namespace shard
