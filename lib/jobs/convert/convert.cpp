// The convert and repair jobs: the write pipeline, with shards as its source.
#include <fmt/format.h>
#include <shard/convert.h>

#include <algorithm>
#include <numeric>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/webdataset/names.h"
#include "io/sort/sorter.h"
#include "jobs/convert/field_selection.h"
#include "jobs/convert/merged_classes.h"
#include "jobs/convert/shard_lister.h"
#include "pipeline/output_format.h"
#include "pipeline/stored_options.h"
#include "pipeline/write_job.h"
#include "source/samples/folder_labeler.h"
#include "source/table/table.h"

namespace shard {
namespace {

/// The shards that were named, with what is wrong with them as a set.
struct InputShards {
  InputShards(const Job& job, const PackOptions& options)
      : set(locate_shards(job, {options.sources.begin(), options.sources.end()}, {}, findings,
                          options.scratch.empty() ? temporary_folder() : options.scratch)) {}

  FindingLog findings;
  ShardSet set;
};

/// What `format` cannot hold of the sample, if anything.
std::optional<Message> why_unfit(const PlannedSample& sample, const FormatTraits& traits) {
  if (sample.key.empty() || sample.key.find('\0') != std::string::npos)
    return message("its key; pass <rekey>");
  if (traits.keys == KeyRule::member_name && !wds::is_safe_key(sample.key)) {
    const std::string name = sample.key + ".x";
    const auto read = wds::split_member_name(name);
    if (!read || read->key != sample.key)
      return message("its key, which readers would cut or pass over; pass <rekey>");
  }
  if (traits.keys == KeyRule::utf8 && !is_utf8(sample.key))
    return message("its key, which is not UTF-8; pass <rekey>");
  for (const PlannedMember& member : sample.members) {
    const bool is_reserved = member.field.empty() || member.field == row::key_column;
    if (is_utf8(member.field) && (traits.columns == ColumnRule::none || !is_reserved)) continue;
    return message("the name of its field '{}'; <rename> it", member.field);
  }
  return std::nullopt;
}

/// Samples are sorted twice: by key, to find repeated keys, and then into their final order.
/// With `salvages`, damaged samples are listed as skipped.
class ShardSource final : public SampleSource {
 public:
  ShardSource(const PlanContext& context, const ConvertOptions& options,
              const PackOptions& resolved, const InputShards& inputs, bool salvages)
      : context_(context),
        options_(options),
        resolved_(resolved),
        set_(inputs.set),
        salvages_(salvages),
        fields_(options),
        classes_(set_, context.findings),
        ordered_(context.job, context.scratch,
                 context.job.memory_for(memory_share::shard_sample_sort)) {
    forward_findings(inputs.findings, salvages, context);
    if (salvages) list_the_missing();
    Sorter by_key(context.job, context.scratch,
                  context.job.memory_for(memory_share::shard_sample_sort));
    list(by_key);
    number_splits();
    by_key.drain([this](std::string_view record) { accept(record); });
    fields_.require_all_seen();
    if (repeats_ == no_key_yet) throw context.skips.nothing_left(options.pack.sources.front());
  }

  SourceDescription describe() override {
    return {.shards = lay_out_shards(resolved_, splits_, context_.findings),
            .classes = fields_.keeps_labels() ? class_names() : std::vector<std::string>(),
            .found = found_,
            .coalesces_reads = true};
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    ordered_.drain([&](std::string_view record) {
      from_record(record, std::uint8_t{}, std::uint32_t{}, std::uint64_t{}, SortKey{sample_.key},
                  sample_.members);
      visit(sample_);
    });
  }

 private:
  [[nodiscard]] std::vector<std::string> class_names() const {
    const Path& file = options_.pack.classes_file;
    if (file.empty()) return classes_.names();
    if (!classes_.names().empty()) {
      throw_usage_error(file,
                        message("the inputs name their classes already; leave out <classes>"));
    }
    return table::read_class_file(file, context_.text(""));
  }

  void list_the_missing() const {
    for (const ShardFile& shard : set_.missing) {
      const auto index = shard.recorded != nullptr
                             ? load_index_if_valid(shard.index_folder(), *shard.recorded)
                             : std::nullopt;
      if (index)
        visit_indexed(*index,
                      [&](const ScannedSample& sample) { list_as_lost(context_, shard, sample); });
    }
  }

  void list(Sorter& by_key) {
    std::vector<std::size_t> all(set_.shards.size());
    std::iota(all.begin(), all.end(), 0);
    for (const ShardFile& shard : set_.shards) own_splits_.push_back(shard.split());
    const auto renumbers = [this](std::size_t shard) { return classes_.renumbers(shard); };
    ShardLister lister(context_, context_.engines, set_,
                       {resolved_.archives.max_expansion, salvages_, renumbers});
    lister.list(all, [&](std::size_t shard, std::uint64_t offset, PlannedSample& sample) {
      classes_.renumber(set_.shards[shard], shard, sample);
      if (options_.rekey) sample.key = wds::make_key(sample.key);
      if (sample.key.find('\0') != std::string::npos) require_fit(sample, shard, offset);
      thread_local std::string record;
      record.clear();
      append_record(record, key_order(sample.key), key_order(sample.key, 1),
                    static_cast<std::uint32_t>(shard), offset, sample);
      by_key.add(record);
    });
  }

  void require_fit(const PlannedSample& sample, std::size_t shard, std::uint64_t offset) const {
    const Format format = shard_type_of(options_.pack.target).format;
    if (const auto why = why_unfit(sample, traits_of(format))) {
      throw make_error(ErrorKind::data, set_.shards[shard].at(offset, sample.key),
                       message("{} cannot hold ", name_of(format)) + *why);
    }
  }

  void accept(std::string_view record) {
    std::uint32_t shard = 0;
    std::uint64_t offset = 0;
    from_record(record, std::uint64_t{}, std::uint64_t{}, shard, offset, sample_);
    ++found_;
    if (const std::optional<Skip> why = fields_.apply(sample_)) {
      context_.skips.add_filtered(sample_.skipped(*why));
      return;
    }
    resolve_repeated_key(shard, offset);
    require_fit(sample_, shard, offset);

    const std::uint8_t split = split_number(shard);
    ++splits_[split].samples;
    splits_[split].bytes += sample_.tar_bytes();
    const bool keeps_order = resolved_.order == Order::keep;
    record_.clear();
    append_record(record_, split, keeps_order ? shard : 0,
                  keeps_order ? offset : order_hash(resolved_, sample_.key), SortKey{sample_.key},
                  sample_.members);
    ordered_.add(record_);
  }

  void resolve_repeated_key(std::size_t shard, std::uint64_t offset) {
    if (sample_.key != last_key_ || repeats_ == no_key_yet) {
      last_key_ = sample_.key;
      last_location_ = {shard, offset};
      repeats_ = 0;
      return;
    }
    const Location where = set_.shards[shard].at(offset, sample_.key);
    const std::string first =
        to_string(set_.shards[last_location_.first].at(last_location_.second));
    if (!options_.rekey && !salvages_) {
      throw make_error(ErrorKind::data, where,
                       message("the key is also at {}; pass <rekey> to tell them apart, or if they "
                               "are parts of one sample, use `shardpack pack`",
                               first));
    }
    sample_.key =
        wds::make_key(fmt::format("{}-{:016x}", last_key_, hash64(last_key_, ++repeats_)));
    context_.findings.add(
        Severity::warning, "renamed_key", where,
        fmt::format("the key is also at {}, so this sample became {}", first, sample_.key));
  }

  std::uint8_t split_number(std::size_t shard) {
    const PackOptions& pack = options_.pack;
    std::string_view name = pack.split.empty() ? own_splits_[shard] : pack.split;
    if (pack.val_share > 0 && !is_held_out_split(name) &&
        is_drawn_for_val(pack.val_share, sample_.key))
      name = held_out_split;
    const auto found = std::ranges::find(splits_, name, &SplitSize::name);
    return static_cast<std::uint8_t>(found - splits_.begin());
  }

  /// Numbers the splits in the order of the inputs. Samples arrive in the order of their keys'
  /// hashes.
  void number_splits() {
    const PackOptions& pack = options_.pack;
    std::vector<std::string> names = pack.split.empty() ? own_splits_ : std::vector{pack.split};
    names.emplace_back(held_out_split);
    for (std::string& name : names) {
      if (std::ranges::count(splits_, name, &SplitSize::name) == 0)
        splits_.push_back({std::move(name)});
    }
    require_usage(splits_.size() <= FolderLabeler::max_splits + 1,
                  "the inputs have more than 255 splits; pass <split NAME>");
  }

  const PlanContext& context_;
  const ConvertOptions& options_;
  const PackOptions& resolved_;  ///< `options_.pack`, with its defaults filled in.
  const ShardSet& set_;
  bool salvages_;
  FieldSelection fields_;
  MergedClasses classes_;
  Sorter ordered_;
  std::vector<std::string> own_splits_;  ///< For each shard.
  std::vector<SplitSize> splits_;
  std::uint64_t found_ = 0;

  PlannedSample sample_;
  std::string record_;
  std::string last_key_;
  std::pair<std::size_t, std::uint64_t> last_location_;
  static constexpr std::uint64_t no_key_yet = UINT64_MAX;
  std::uint64_t repeats_ = no_key_yet;
};

OptionMap recorded_for(const ConvertOptions& options, const PackOptions& pack,
                       const ShardSet& set) {
  OptionMap recorded = content_options(pack);
  if (set.manifest) inherit_options(recorded, *set.manifest, pack.images.mode);
  record_list(recorded, "fields", options.fields);
  record_list(recorded, "drop", options.dropped_fields);
  record_pairs(recorded, "rename", options.renamed_fields);
  if (options.rekey) recorded["rekey"] = true;
  return recorded;
}

bool concerns_loose_files(const PackOptions& pack) {
  const Selection& selection = pack.selection;
  return pack.labels_from_dirs || pack.splits_from_dirs || !pack.tables.files.empty() ||
         !pack.tables.coco_files.empty() || !selection.include.empty() ||
         !selection.exclude.empty() || !selection.files_from.empty() || selection.dedup ||
         !pack.tree_fields.empty() || !pack.compound_fields.empty() ||
         pack.same_stem != SameStem::refuse;
}

PackResult pack_loose_files(const ConvertOptions& options, const Runtime& runtime) {
  if (!options.fields.empty() || !options.dropped_fields.empty() ||
      !options.renamed_fields.empty()) {
    throw_usage_error(options.pack.sources.front(),
                      message("it holds loose files, for which `shardpack pack` has <include>, "
                              "<exclude> and <field>"));
  }
  PackOptions loose = resolve_defaults(options.pack, Order::keep, ImageMode::trust);
  if (loose.order == Order::keep) loose.order = Order::name;
  return pack(loose, runtime);
}

PackResult rewrite(Job& job, const ConvertOptions& options, const InputShards& inputs,
                   bool salvages) {
  if (!salvages) require_no_error(inputs.findings, ". `shardpack repair` saves what is intact");
  PackOptions pack = resolve_defaults(options.pack, Order::keep, ImageMode::trust);
  validate(pack);
  // No input may lie in the output, however it was named.
  for (const ShardFile& shard : inputs.set.shards) {
    if (!shard.pipe_copy) require_separate(pack.output, shard.path);
  }
  const ShardFile& first = inputs.set.shards.front();
  pack.sources = {first.pipe_copy ? "-" : first.path};
  const auto source = [&](const PlanContext& context) {
    return std::make_unique<ShardSource>(context, options, pack, inputs, salvages);
  };
  return run_write_job(job, pack, sources_of(inputs.set),
                       {source, recorded_for(options, pack, inputs.set)});
}

}  // namespace

PackResult convert(const ConvertOptions& options, const Runtime& runtime) {
  Job job(runtime);
  const InputShards inputs(job, options.pack);
  if (inputs.set.kind == InputKind::files) return pack_loose_files(options, runtime);
  if (concerns_loose_files(options.pack)) {
    throw_usage_error(options.pack.sources.front(),
                      "it holds shards, to which options for folders, files and tables do not "
                      "apply; use `shardpack pack`");
  }
  return rewrite(job, options, inputs, false);
}

PackResult repair(const RepairOptions& options, const Runtime& runtime) {
  Job job(runtime);
  ConvertOptions conversion;
  PackOptions& pack = conversion.pack;
  pack.sources.assign(options.inputs.begin(), options.inputs.end());
  pack.output = options.output;
  pack.overwrite = options.overwrite;
  pack.resume = options.resume;
  const InputShards inputs(job, pack);
  if (inputs.set.kind == InputKind::files || inputs.set.shards.empty()) {
    throw_usage_error(options.inputs.front(), "it holds no shards; name a dataset, or shards");
  }
  const ShardFile& first = inputs.set.shards.front();
  pack.target = options_for(first.type).value_or(options_for({first.type.format}).value());
  if (first.manifest) pack.target.raw = first.manifest->texts("raw");
  return rewrite(job, conversion, inputs, true);
}

}  // namespace shard
