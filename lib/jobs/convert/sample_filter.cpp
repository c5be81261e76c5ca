// Shows planned samples to a Query, and reads from their shard what a scan has not brought.
#include "jobs/convert/sample_filter.h"

#include "base/message.h"
#include "reader/locate/class_names.h"
#include "reader/scan/shard_parser.h"

namespace shard {

class SampleFilter::InputView final : public SampleView {
 public:
  InputView(Query& query, std::size_t number, const ShardFile& shard)
      : filter(query, number), shard_(shard) {}

  bool matches(const PlannedSample& sample) {
    sample_ = &sample;
    for (const PlannedMember& member : sample.members) {
      if (fields.size() < max_fields) fields.insert(member.field);
    }
    return filter.matches(*this);
  }

  [[nodiscard]] std::string_view key() const override { return sample_->key; }
  [[nodiscard]] std::string_view split() const override { return split_; }
  [[nodiscard]] std::span<const std::string> classes() const override { return classes_; }
  [[nodiscard]] Location where() const override { return shard_.at({}, key()); }
  [[nodiscard]] std::size_t members() const override { return sample_->members.size(); }
  [[nodiscard]] MemberFacts member(std::size_t number) const override {
    const PlannedMember& planned = sample_->members[number];
    return {planned.field, planned.size, planned.range.crc};
  }

  void read(std::size_t member, const PieceSink& take) override {
    const PlannedMember& planned = sample_->members[member];
    if (planned.content.size() == planned.size) return take(planned.content);
    if (!shard_.type.is_uncompressed() || shard_.is_table) {
      throw make_error(ErrorKind::usage, where(),
                       message("<where> needs the field {}, which has more than 16 MiB in this "
                               "sample. Convert the input to uncompressed tars first",
                               planned.field));
    }
    if (!reader_) reader_.emplace(shard_);
    const Extent extent{planned.range.offset, planned.size, planned.range.crc.value_or(0)};
    if (const MemberStatus status = reader_->read(extent, take); status != MemberStatus::intact)
      throw damaged_member_error(shard_.at(extent.offset, key()), planned.field, status);
  }

  Query::ShardFilter filter;
  std::set<std::string> fields;

 private:
  static constexpr std::size_t max_fields = 100'000;

  [[nodiscard]] std::optional<IndexedImage> recorded_image(std::size_t member) const override {
    return sample_->members[member].image;
  }
  [[nodiscard]] std::optional<MediaInfo> recorded_media(std::size_t member) const override {
    return sample_->members[member].media;
  }

  const ShardFile& shard_;
  std::string split_ = shard_.split();
  std::vector<std::string> classes_ = class_lists(shard_)[std::string(label_field)];
  std::optional<ShardReader> reader_;
  const PlannedSample* sample_ = nullptr;
};

SampleFilter::SampleFilter(const SourceContext& context, const ConvertOptions& options,
                           const ShardSet& set)
    : context_(context), set_(set), list_(context.job, options.keys_file) {
  if (list_.has_ambiguous_lines()) claim_exact_names();
  if (options.where.empty()) return;
  query_.emplace(options.where);
  views_.resize(set.shards.size());
  const Manifest* last = nullptr;
  for (const ShardFile& shard : set.shards) {
    if (shard.manifest && std::exchange(last, shard.manifest.get()) != shard.manifest.get())
      fields_.insert(last->fields.begin(), last->fields.end());
  }
  if (set.all_recorded()) query_->require_fields({fields_.begin(), fields_.end()}, set.folder);
}

SampleFilter::~SampleFilter() = default;

void SampleFilter::claim_exact_names() {
  context_.job.run_each(context_.job.threads(), set_.shards.size(), [&](std::size_t number) {
    const std::optional<Index> index = set_.shards[number].valid_index();
    if (!index) return;
    visit_indexed(*index, [&](const ScannedSample& sample) {
      list_.claim(sample.key);
      for (std::size_t i = 0; i < sample.members.size(); ++i) list_.claim(sample.source_of(i));
    });
  });
}

/// Tries every name, so that each line which names the sample counts as found.
bool SampleFilter::is_listed(const PlannedSample& sample) {
  bool is_named = list_.matches(sample.key);
  for (const PlannedMember& member : sample.members)
    is_named = (!member.path.empty() && list_.matches(member.path)) || is_named;
  if (is_named && !has_listed_) has_listed_ = true;
  return is_named;
}

bool SampleFilter::keeps(std::size_t shard, const PlannedSample& sample) {
  const auto skip = [&](const char* reason, const char* why) {
    context_.skips.add_filtered(sample.skipped({.reason = reason, .message = why}));
    return false;
  };
  if (list_.size() > 0 && !is_listed(sample))
    return skip("not_in_keys", "the list of --keys does not name this sample");
  if (!query_) return true;
  std::unique_ptr<InputView>& view = views_[shard];
  if (!view) view = std::make_unique<InputView>(*query_, shard, set_.shards[shard]);
  if (!view->matches(sample)) return skip("where", "--where is not true for this sample");
  if (!has_kept_) has_kept_ = true;
  return true;
}

void SampleFilter::end_shard(std::size_t shard) {
  const std::unique_ptr<InputView> view = query_ ? std::move(views_[shard]) : nullptr;
  if (!view) return;
  view->filter.finish();
  const std::scoped_lock lock(mutex_);
  fields_.merge(view->fields);
}

void SampleFilter::finish() const {
  const Path input = set_.folder.empty() ? set_.shards.front().name() : set_.folder;
  if (list_.size() > 0 && !has_listed_) throw list_.nothing_matches(input);
  list_.report_not_found(context_.findings);
  if (!query_) return;
  query_->require_fields({fields_.begin(), fields_.end()}, input);
  query_->report(context_.findings);
  if (!has_kept_) throw nothing_selected(input);
}

}  // namespace shard
