// add: the pack pipeline, with the options and the classes of a dataset that it appends to.
#include <fmt/format.h>
#include <shard/edit.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "jobs/edit/locked_dataset.h"
#include "jobs/pack/loose_file_source.h"
#include "jobs/pack/source_listing.h"
#include "pipeline/output_format.h"
#include "pipeline/stored_options.h"
#include "pipeline/write_job.h"

namespace shard {
namespace {

class Addition final : public SampleSource {
 public:
  Addition(const PlanContext& context, const LockedDataset& dataset)
      : context_(context),
        dataset_(dataset),
        old_(dataset.manifest()),
        collection_(context, old_.classes),
        keys_(context.job, context.scratch, context.job.memory_for(memory_share::added_keys_sort)) {
  }

  void describe(Plan& plan) override {
    plan_ = &plan;
    plan.classes = collection_.classes();
    plan.found = collection_.found();
    plan.base = {.manifest = old_, .kept_fields = old_.fields};
    if (old_.classes.empty() && !plan.classes.empty() && is_one_of(label_field, old_.fields)) {
      throw Error(
          ErrorKind::usage, {.path = context_.options.output},
          "its labels have no names, so new classes cannot be numbered beside them; give the "
          "new samples numbers, in .cls files or a table");
    }
    for (const SplitSize& split : collection_.splits()) lay_out(split, plan.shards);
    dataset_.for_each_skip([&](std::string_view line) { context_.skips.add_line(line); });
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    const PackOptions& options = context_.options;
    collection_.drain([&](const PlannedSample& sample) {
      const std::string path = context_.locate(sample.first_file()).path;
      note_key(sample.key, path);
      if (!options.splits_from_dirs) note_key_below(options.split, sample.key, path);
      visit(sample);
    });
    // The digest tells the very samples that the last change added.
    plan_->base->is_done = plan_->digest_text() == old_.plan_digest &&
                           (options.resume || dataset_.has_completed_another());
    if (!plan_->base->is_done) require_new_keys();
  }

 private:
  /// As large as the split's shards are, if it has any.
  [[nodiscard]] std::uint64_t count_for(const SplitSize& split) const {
    const PackOptions& options = context_.options;
    std::uint64_t shards = 0;
    std::uint64_t samples = 0;
    for (const ShardEntry& shard : old_.shards) {
      shards += shard.split == split.name ? 1U : 0U;
      samples += shard.split == split.name ? shard.samples : 0;
    }
    if (samples == 0 || options.shards)
      return shard_count(options, split.samples, split.bytes, true);
    const std::uint64_t each = divide_up(samples, shards);
    const std::uint64_t count = std::max<std::uint64_t>((split.samples + (each / 2)) / each, 1);
    return fit_shard_count(options, round_up(count, reader_count(options)), split.samples);
  }

  void lay_out(const SplitSize& split, std::vector<PlannedShard>& shards) const {
    const ShardType type = shard_type_of(context_.options.target);
    const bool has_folders = old_.shards.front().name.find('/') != std::string::npos;
    if (type.format == Format::mds && !has_folders && split.name != old_.shards.front().split) {
      throw Error(
          ErrorKind::usage, {.path = context_.options.output},
          "its index.json would mix the splits; pack the new split apart, and merge the two "
          "with `shardpack convert`");
    }
    std::set<std::string> taken;
    for (const ShardEntry& shard : old_.shards) taken.insert(index_name(shard.name));
    std::uint64_t first = 0;
    const std::uint64_t count = count_for(split);
    for (std::uint64_t number = 0; number < first + count; ++number) {
      if (taken.contains(index_name(shard_name(split.name, number, type)))) first = number + 1;
    }
    add_shards(shards, split, {type, has_folders, first, count});
  }

  /// The dataset's own keys have no path, and so come first.
  void note_key(std::string_view key, std::string_view path) {
    std::string record;
    put(record, hash64(key));
    put_text(record, key);
    keys_.add(record.append(path));
  }

  /// One file is `cat/1` with `--split train`, and `train/cat/1` with `--splits dirs`.
  void note_key_below(std::string_view split, std::string_view key, std::string_view path) {
    note_key(fmt::format("{}/{}", split, key), path);
  }

  void require_new_keys() {
    dataset_.for_each_sample([&](std::size_t shard, const ScannedSample& sample) {
      note_key(sample.key, "");
      if (context_.options.splits_from_dirs)
        note_key_below(old_.shards[shard].split, sample.key, "");
    });
    std::string old_key;
    std::optional<Location> first;
    std::uint64_t repeats = 0;
    keys_.drain([&](std::string_view record) {
      ByteReader reader(record.substr(sizeof(std::uint64_t)));
      const std::string_view key = reader.get_text();
      if (reader.empty()) old_key = key;
      if (reader.empty() || key != old_key) return;
      if (repeats++ == 0) first = {.path = std::string(reader.take(reader.size())), .key = old_key};
    });
    if (!first) return;
    throw Error(ErrorKind::data, *first,
                fmt::format("{} has this key already ({} repeated in all), so nothing was added; "
                            "--exclude or rename such files, or `shardpack remove` the old samples",
                            context_.options.output.native(), grouped(repeats)));
  }

  const PlanContext& context_;
  const LockedDataset& dataset_;
  const Manifest& old_;
  LooseFileSource collection_;
  Sorter keys_;
  Plan* plan_ = nullptr;
};

}  // namespace

PackResult add(const PackOptions& options, const Runtime& runtime) {
  Job job(runtime);
  for (const Path& source : options.sources) require_apart(options.output, source);
  LockedDataset dataset(job, options.output, options.dry_run);
  PackOptions stored = with_stored_options(options, dataset.manifest());
  stored.target = dataset.target_like(0);
  validate(stored);
  const auto source = [&](const PlanContext& context) {
    return std::make_unique<Addition>(context, dataset);
  };
  PackResult result = run_write_job(job, stored, open_named_sources(stored),
                                    {source, content_options(stored), true}, dataset.output());
  if (!result.was_finished) result.added = result.dataset.samples - dataset.manifest().samples();
  if (is_uneven(result.dataset)) {
    FindingLog findings;
    findings.add(std::move(result.findings));
    Finding warning = uneven_shards_warning();
    warning.message += ", and `shardpack convert --order shuffle` also mixes old with new";
    findings.add(std::move(warning));
    result.findings = findings.findings();
  }
  return result;
}

}  // namespace shard
