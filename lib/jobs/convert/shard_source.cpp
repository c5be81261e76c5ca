// ShardSource: lists the samples of shards, gives them keys, fields and splits, and orders them.
#include "jobs/convert/shard_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/message.h"
#include "formats/common/text.h"
#include "formats/row/row.h"
#include "formats/webdataset/names.h"
#include "io/sort/sorter.h"
#include "jobs/convert/converted_labels.h"
#include "jobs/convert/field_selection.h"
#include "jobs/convert/sample_filter.h"
#include "jobs/convert/sample_joiner.h"
#include "jobs/convert/shard_lister.h"
#include "jobs/convert/split_assigner.h"
#include "pipeline/options.h"
#include "pipeline/output_format.h"

namespace shard {
namespace {

/// The part of the sample that the output format cannot store, with advice. Nothing if all fits.
std::optional<Message> why_unfit(const PlannedSample& sample, const FormatTraits& traits) {
  if (sample.key.empty() || sample.key.find('\0') != std::string::npos)
    return message("this sample's key. Pass <rekey> to replace the key with a safe one");
  if (traits.keys == KeyRule::member_name && !wds::is_safe_key(sample.key)) {
    const std::string name = sample.key + ".x";
    const auto read = wds::split_member_name(name);
    if (!read || read->key != sample.key)
      return message(
          "this sample's key, because readers would shorten the key or skip the sample. Pass "
          "<rekey> to replace the key with a safe one");
  }
  if (traits.keys == KeyRule::utf8 && !is_utf8(sample.key))
    return message(
        "this sample's key, because the key is not valid UTF-8. Pass <rekey> to replace the key "
        "with a safe one");
  for (const PlannedMember& member : sample.members) {
    const bool is_reserved = member.field.empty() || member.field == row::key_column;
    if (is_utf8(member.field) && (traits.columns == ColumnRule::none || !is_reserved)) continue;
    return message("the field name '{}'. Change the name with <rename>", member.field);
  }
  return std::nullopt;
}

/// Samples are sorted twice: by key, to find repeated keys, and then into their final order.
class ShardSource final : public SampleSource {
 public:
  ShardSource(const PlanContext& context, const ConvertOptions& options,
              const PackOptions& resolved, const ShardSet& set, bool salvages)
      : context_(context),
        options_(options),
        resolved_(resolved),
        set_(set),
        salvages_(salvages),
        filter_(context, options, set),
        fields_(options),
        labels_(context, options.pack, set_, fields_),
        assigner_(options.pack, set_),
        ordered_(context.job, context.scratch,
                 context.job.memory_for(memory_share::shard_sample_sort)) {
    if (salvages) list_the_missing();
    Sorter by_key(context.job, context.scratch,
                  context.job.memory_for(memory_share::shard_sample_sort));
    list(by_key);
    if (found_ == 0) throw nothing_read();
    filter_.finish();
    for (std::string& name : assigner_.finish(context.findings))
      splits_.push_back({std::move(name)});
    labels_.report();
    accept_all(by_key);
    fields_.require_all_seen();
    if (repeats_ == no_key_yet) throw context.skips.nothing_left(options.pack.sources.front());
    warn_of_empty_splits();
  }

  SourceDescription describe() override {
    return {.shards = lay_out_shards(resolved_, splits_, context_.findings),
            .classes = labels_.names(),
            .found = found_ + lost_,
            .coalesces_reads = true,
            .has_columns = std::ranges::any_of(set_.shards,
                                               [](const ShardFile& shard) {
                                                 return shard.manifest
                                                            ? shard.manifest->options.contains(
                                                                  row::shared_columns_option)
                                                            : !shard.type.is_tar();
                                               }),
            .has_tables = set_.is_corpus()};
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    ordered_.drain([&](std::string_view record) {
      from_record(record, std::uint8_t{}, std::uint32_t{}, std::uint64_t{}, SortKey{sample_.key},
                  sample_.members);
      visit(sample_);
    });
  }

 private:
  [[nodiscard]] Error nothing_read() const {
    const Findings found = context_.findings.findings();
    const auto cause = std::ranges::find_if(found.listed, [](const Finding& finding) {
      return !finding.where.shard.empty() && finding.code != "unproven";
    });
    if (cause == found.listed.end())
      return {ErrorKind::data, set_.shards.front().at(),
              "the input contains no samples, so nothing was written"};
    return {ErrorKind::data, cause->where,
            "no sample could be read, so nothing was written: " + cause->message};
  }

  void warn_of_empty_splits() const {
    for (const SplitSize& split : splits_) {
      if (split.samples > 0 || !filtered_splits_.contains(split.name)) continue;
      context_.findings.add(
          Severity::warning, "empty_split", {},
          fmt::format(
              "all samples of the split {} were skipped because they do not have the requested "
              "fields. Convert that split separately, with the fields that it has",
              split.name));
    }
  }

  void list_the_missing() {
    constexpr std::uint64_t max_listed = 10'000'000;  // a damaged file can claim any number
    for (const ShardFile& shard : set_.missing) {
      if (const std::optional<Index> index = shard.valid_index()) {
        visit_indexed(*index,
                      [&](const ScannedSample& sample) { list_as_lost(context_, shard, sample); });
        lost_ += index->samples();
        continue;
      }
      const Skip skip{.path = shard.path.filename(),
                      .reason = "damaged",
                      .message = "the shard is missing, so the sample's key is unknown"};
      for (std::uint64_t i = 0; i < shard.stated_samples() && lost_ < max_listed; ++i, ++lost_)
        context_.skips.add_filtered(skip);
    }
  }

  void list(Sorter& by_key) {
    std::vector<std::size_t> all(set_.shards.size());
    std::iota(all.begin(), all.end(), 0);
    // Records go to the sorter in batches, or the threads would mostly wait for its lock.
    constexpr std::size_t batch_bytes = 32 << 10;
    std::vector<std::string> batches(all.size());
    ShardLister lister(context_, context_.engines, set_,
                       {.max_expansion = resolved_.archives.max_expansion,
                        .salvages = salvages_,
                        .shows_field =
                            [this](auto field) {
                              return labels_.reads(field) || assigner_.reads(field) ||
                                     filter_.reads(field);
                            },
                        .must_scan =
                            [this](std::size_t shard) {
                              return labels_.must_read(shard) || assigner_.must_read(shard);
                            },
                        .on_shard_end =
                            [&](std::size_t shard) {
                              std::string last;
                              last.swap(batches[shard]);
                              by_key.add_all(last);
                              filter_.end_shard(shard);
                            },
                        .tables = resolved_.tables});
    lister.list(all, [&](std::size_t shard, std::uint64_t offset, PlannedSample& sample) {
      ++found_;
      if (!filter_.keeps(shard, sample)) return;
      const std::string split = assigner_.assign(shard, sample).value_or("");
      labels_.apply(shard, sample);
      for (PlannedMember& member : sample.members) {
        if (!member.is_generated()) member.content.clear();
      }
      if (options_.rekey) sample.key = wds::make_key(sample.key);
      if (sample.key.find('\0') != std::string::npos) require_fit(sample, shard, offset);
      thread_local std::string record;
      record.clear();
      append_record(record, key_order(sample.key), key_order(sample.key, 1),
                    static_cast<std::uint32_t>(shard), offset, split, sample);
      put_text(batches[shard], record);
      if (batches[shard].size() < batch_bytes) return;
      by_key.add_all(batches[shard]);
      batches[shard].clear();
    });
    lost_ += lister.skipped();
  }

  void accept_all(Sorter& by_key) {
    std::optional<SampleJoiner> joiner;
    if (salvages_) joiner.emplace(context_, set_);
    InputSample input;
    by_key.drain([&](std::string_view record) {
      from_record(record, std::uint64_t{}, std::uint64_t{}, input);
      joiner ? joiner->add(input) : accept(input);
    });
    if (!joiner) return;
    found_ = 0;  // so far, parts were counted and not samples
    lost_ += joiner->drain([this](InputSample& joined) {
      ++found_;
      accept(joined);
    });
  }

  void require_fit(const PlannedSample& sample, std::size_t shard, std::uint64_t offset) const {
    const Format format = shard_type_of(options_.pack.target).format;
    if (const auto why = why_unfit(sample, traits_of(format))) {
      throw make_error(ErrorKind::data, set_.shards[shard].at(offset, sample.key),
                       message("{} cannot store ", name_of(format)) + *why);
    }
  }

  void accept(InputSample& input) {
    const std::uint32_t shard = input.shard;
    const std::uint64_t offset = input.offset;
    std::swap(sample_, input.sample);
    if (input.split.empty()) {
      context_.skips.add_fault(sample_.skipped(
          {.reason = "no_split",
           .message = message("the sample has no value in the column given by <split_column>")}));
      return;
    }
    if (const std::optional<Skip> why = fields_.apply(sample_)) {
      context_.skips.add_filtered(sample_.skipped(*why));
      filtered_splits_.insert(input.split);
      return;
    }
    resolve_repeated_key(shard, offset);
    require_fit(sample_, shard, offset);

    const auto split = static_cast<std::uint8_t>(
        std::ranges::find(splits_, input.split, &SplitSize::name) - splits_.begin());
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
      throw make_error(
          ErrorKind::data, where,
          message("another sample has the same key, at {}. Pass <rekey> to make the keys unique. "
                  "If the two are parts of one sample, use `shardpack pack` instead",
                  first));
    }
    sample_.key =
        wds::make_key(fmt::format("{}-{:016x}", last_key_, hash64(last_key_, ++repeats_)));
    context_.findings.add(
        Severity::warning, "renamed_key", where,
        fmt::format("another sample has the same key, at {}, so this sample was renamed to {}",
                    first, sample_.key));
  }

  const PlanContext& context_;
  const ConvertOptions& options_;
  const PackOptions& resolved_;  ///< `options_.pack`, with its defaults filled in.
  const ShardSet& set_;
  bool salvages_;
  SampleFilter filter_;
  FieldSelection fields_;
  ConvertedLabels labels_;
  SplitAssigner assigner_;
  Sorter ordered_;
  std::vector<SplitSize> splits_;
  std::set<std::string> filtered_splits_;  ///< The splits in which `fields_` skipped a sample.
  std::atomic<std::uint64_t> found_ = 0;
  std::uint64_t lost_ = 0;  ///< Samples that were listed as skipped before they were found.

  PlannedSample sample_;
  std::string record_;
  std::string last_key_;
  std::pair<std::size_t, std::uint64_t> last_location_;
  static constexpr std::uint64_t no_key_yet = UINT64_MAX;
  std::uint64_t repeats_ = no_key_yet;
};

}  // namespace

std::unique_ptr<SampleSource> make_shard_source(const PlanContext& context,
                                                const ConvertOptions& options,
                                                const PackOptions& resolved, const ShardSet& set,
                                                bool salvages) {
  return std::make_unique<ShardSource>(context, options, resolved, set, salvages);
}

}  // namespace shard
