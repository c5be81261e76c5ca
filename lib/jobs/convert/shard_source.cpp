#include "jobs/convert/shard_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/webdataset/names.h"
#include "io/sort/sorter.h"
#include "jobs/convert/field_selection.h"
#include "jobs/convert/merged_classes.h"
#include "jobs/convert/shard_lister.h"
#include "pipeline/output_format.h"
#include "source/files/file_names.h"
#include "source/samples/folder_labeler.h"
#include "source/table/class_file.h"

namespace shard {
namespace {

/// Nothing if it can.
std::optional<std::string> why_unfit(const PlannedSample& sample, Format format) {
  if (sample.key.empty() || sample.key.find('\0') != std::string::npos)
    return "its key; pass --rekey";
  if (format == Format::webdataset && !wds::is_safe_key(sample.key)) {
    const std::string name = sample.key + ".x";
    const auto read = wds::split_member_name(name);
    if (!read || read->key != sample.key)
      return "its key, which readers would cut or pass over; pass --rekey";
  }
  if (format > Format::tfrecord && !is_utf8(sample.key))
    return "its key, which is not UTF-8; pass --rekey";
  for (const PlannedMember& member : sample.members) {
    if (format == Format::webdataset ||
        (is_utf8(member.field) && !member.field.empty() && member.field != row::key_column))
      continue;
    return fmt::format("the name of its field '{}'; --rename it", member.field);
  }
  return std::nullopt;
}

/// Samples pass through a sort by key, in which repeated ones meet, and then through one by order.
class Conversion final : public SampleSource {
 public:
  Conversion(const PlanContext& context, const ConvertOptions& options, const InputShards& inputs,
             bool salvages)
      : context_(context),
        options_(options),
        set_(inputs.set),
        salvages_(salvages),
        fields_(options),
        classes_(set_, context.findings),
        ordered_(context.job, context.scratch,
                 context.job.memory_for(memory_share::shard_sample_sort)) {
    pass_on(inputs.findings, salvages, context);
    if (salvages) list_the_missing();
    Sorter by_key(context.job, context.scratch,
                  context.job.memory_for(memory_share::shard_sample_sort));
    list(by_key);
    seed_splits();
    by_key.drain([this](std::string_view record) { admit(record); });
    fields_.require_all_met();
    if (repeats_ == no_key_yet) throw context.skips.nothing_left(options.pack.sources.front());
  }

  void describe(Plan& plan) override {
    plan.shards = lay_out_shards(context_, splits_);
    if (fields_.keeps_labels()) plan.classes = class_names();
    plan.found = found_;
    plan.reads_shards = true;
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    constexpr std::size_t order_bytes = 1 + 4 + 8;
    PlannedSample sample;
    ordered_.drain([&](std::string_view record) {
      parse_sample(record.substr(order_bytes), sample);
      visit(sample);
    });
  }

 private:
  [[nodiscard]] std::vector<std::string> class_names() const {
    const Path& file = options_.pack.classes_file;
    if (file.empty()) return classes_.names();
    if (!classes_.names().empty()) {
      throw Error(ErrorKind::usage, {.path = file},
                  "the inputs name their classes already; leave out --classes");
    }
    return table::read_class_file(file, {context_.job, context_.scratch, context_.findings});
  }

  void list_the_missing() const {
    for (const ShardFile& shard : set_.missing) {
      const auto index = shard.recorded != nullptr
                             ? load_index_if_sound(shard.index_folder(), *shard.recorded)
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
    ShardLister lister(context_, set_, {salvages_, [this](std::size_t shard) {
                                          return classes_.renumbers(shard);
                                        }});
    lister.list(all, [&](std::size_t shard, std::uint64_t offset, PlannedSample& sample) {
      classes_.renumber(set_.shards[shard], shard, sample);
      if (options_.rekey) sample.key = wds::make_key(sample.key);
      if (sample.key.find('\0') != std::string::npos) require_fit(sample, shard, offset);
      thread_local std::string record;
      record.clear();
      put(record, hash64(sample.key));
      put(record, hash64(sample.key, 1));
      put_big_endian(record, static_cast<std::uint32_t>(shard));
      put_big_endian(record, offset);
      put_sample(record, sample);
      by_key.add(record);
    });
  }

  void require_fit(const PlannedSample& sample, std::size_t shard, std::uint64_t offset) const {
    const Format format = shard_type_of(options_.pack.target).format;
    if (const auto why = why_unfit(sample, format)) {
      throw Error(ErrorKind::data, set_.shards[shard].at(offset, sample.key),
                  fmt::format("{} cannot hold {}", name_of(format), *why));
    }
  }

  void admit(std::string_view record) {
    ByteReader reader(record.substr(2 * sizeof(std::uint64_t)));
    const auto shard = get_big_endian<std::uint32_t>(reader);
    const auto offset = get_big_endian<std::uint64_t>(reader);
    parse_sample(reader.take(reader.size()), sample_);
    ++found_;
    if (const std::optional<Skip> why = fields_.apply(sample_)) {
      context_.skips.add_filtered(sample_.skipped(sample_.first_file(), *why));
      return;
    }
    settle_key(shard, offset);
    require_fit(sample_, shard, offset);

    const std::uint8_t split = split_number(shard);
    ++splits_[split].samples;
    splits_[split].bytes += sample_.tar_bytes();
    const bool keeps_order = context_.options.order == Order::keep;
    record_.clear();
    put(record_, split);
    put_big_endian(record_, keeps_order ? shard : 0);
    put_big_endian(record_, keeps_order ? offset : order_hash(context_.options, sample_.key));
    put_sample(record_, sample_);
    ordered_.add(record_);
  }

  void settle_key(std::size_t shard, std::uint64_t offset) {
    if (sample_.key != last_key_ || repeats_ == no_key_yet) {
      last_key_ = sample_.key;
      last_place_ = {shard, offset};
      repeats_ = 0;
      return;
    }
    const Location where = set_.shards[shard].at(offset, sample_.key);
    const std::string first = to_string(set_.shards[last_place_.first].at(last_place_.second));
    if (!options_.rekey && !salvages_) {
      throw Error(
          ErrorKind::data, where,
          fmt::format("the key is also at {}; pass --rekey to tell them apart, or if they are "
                      "parts of one sample, use `shardpack pack`",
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
    if (pack.val_share > 0 && !is_held_out_split(name) && is_drawn(pack.val_share, sample_.key))
      name = held_out_split;
    const auto found = std::ranges::find(splits_, name, &SplitSize::name);
    return static_cast<std::uint8_t>(found - splits_.begin());
  }

  /// In the order of the inputs, and not in that of their keys' hashes.
  void seed_splits() {
    const PackOptions& pack = options_.pack;
    std::vector<std::string> names = pack.split.empty() ? own_splits_ : std::vector{pack.split};
    names.emplace_back(held_out_split);
    for (std::string& name : names) {
      if (std::ranges::count(splits_, name, &SplitSize::name) == 0)
        splits_.push_back({std::move(name)});
    }
    if (splits_.size() > FolderLabeler::max_splits + 1) {
      throw Error(ErrorKind::usage, {}, "the inputs have more than 255 splits; pass --split NAME");
    }
  }

  const PlanContext& context_;
  const ConvertOptions& options_;
  const ShardSet& set_;
  bool salvages_;
  FieldChoice fields_;
  MergedClasses classes_;
  Sorter ordered_;
  std::vector<std::string> own_splits_;  ///< For each shard.
  std::vector<SplitSize> splits_;
  std::uint64_t found_ = 0;

  PlannedSample sample_;
  std::string record_;
  std::string last_key_;
  std::pair<std::size_t, std::uint64_t> last_place_;
  static constexpr std::uint64_t no_key_yet = UINT64_MAX;
  std::uint64_t repeats_ = no_key_yet;
};

}  // namespace

std::unique_ptr<SampleSource> make_conversion(const PlanContext& context,
                                              const ConvertOptions& options,
                                              const InputShards& inputs, bool salvages) {
  return std::make_unique<Conversion>(context, options, inputs, salvages);
}

}  // namespace shard
