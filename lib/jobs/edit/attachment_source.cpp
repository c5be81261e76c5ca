// Sorts the attachments and the stored samples together by position, and merges them.
#include "jobs/edit/attachment_source.h"

#include "base/message.h"
#include "base/wording.h"
#include "formats/media/kind.h"
#include "formats/row/row.h"
#include "jobs/convert/shard_lister.h"

namespace shard {
namespace {

/// Whether a new member may hold pixels or coordinates that are meant to lie on the image.
bool may_lie_on_image(const PlannedMember& member) {
  const std::string_view extension = extension_of(member.field);
  return is_image_field(member.field) ||
         (!member.is_generated() && (extension == "xml" || extension == "json"));
}

}  // namespace

AttachmentSource::AttachmentSource(const PlanContext& context, const AttachInputs& inputs,
                                   const LockedDataset& dataset, BaseDataset& base,
                                   AttachResult& result)
    : context_(context),
      dataset_(dataset),
      old_(dataset.manifest()),
      base_(base),
      result_(result),
      inputs_(inputs),
      classes_(old_.classes.empty() ? ClassList(ClassOrder::bytes) : ClassList(old_.classes, true)),
      ordered_(context.job, context.scratch, context.job.memory_for(memory_share::attachment_sort)),
      is_rewritten_(old_.shards.size()) {
  dataset.for_each_skip([&](std::string_view line) {
    const std::string reason = parse_skip(line).value_or(Skip()).reason;
    if (reason != unmatched_sample_reason && reason != unmatched_input_reason)
      context.skips.add_line(line);
  });
  join();
  result.fields.assign(fields_.begin(), fields_.end());
  std::set<std::string> all = fields_;
  all.insert(old_.fields.begin(), old_.fields.end());
  base.manifest.fields.assign(all.begin(), all.end());
  // A format with a schema must have the same one in every shard.
  if (old_.type().traits().columns >= ColumnRule::nullable && all.size() > old_.fields.size())
    is_rewritten_.assign(old_.shards.size(), true);
  list_samples(static_cast<std::uint32_t>(inputs.sources.size()));
}

void AttachmentSource::join() {
  if (std::ranges::none_of(old_.shards,
                           [&](const auto& shard) { return inputs_.concerns(shard); })) {
    throw_usage_error(dataset_.set().folder,
                      message("the dataset has no split '{}'. `shardpack info` shows its splits",
                              inputs_.given.split));
  }
  const PlanContext of_files{{context_.job, inputs_.sources, context_.containers, context_.scratch,
                              context_.skips, context_.findings, context_.max_expansion},
                             context_.engines};
  result_.unmatched_inputs =
      join_attachments(of_files, inputs_, dataset_, classes_, [&](const Attachment& one) {
        is_rewritten_[one.shard] = true;
        if (one.class_id) fields_.emplace(label_field);
        for (const PlannedMember& member : one.members) {
          fields_.insert(member.field);
          has_files_ = has_files_ || !member.is_generated();
        }
        ordered_.add(
            to_record(one.shard, one.offset, RecordKind::attachment, one.members, one.class_id));
      });
  class_names_ = classes_.finish();
  if (!fields_.empty()) return;
  const std::vector<Finding> found = context_.findings.findings().listed;
  const auto first = std::ranges::find(found, unmatched_input_reason, &Finding::code);
  throw Error(ErrorKind::data, {.path = dataset_.set().folder},
              fmt::format("nothing was attached, because no file or row both matches a sample and "
                          "has a usable value{}. Run "
                          "`shardpack ls --long` to see the keys and source paths",
                          first == found.end()
                              ? ""
                              : fmt::format(" (first: {}: {})", clipped(first->where.path, 200),
                                            first->message)));
}

void AttachmentSource::list_samples(std::uint32_t first_source) {
  std::vector<std::size_t> rewritten;
  for (std::size_t i = 0; i < old_.shards.size(); ++i) {
    if (!is_rewritten_[i]) continue;
    rewritten.push_back(i);
    base_.retired.insert(old_.shards[i].name);
  }
  result_.rewritten_shards = rewritten.size();
  dataset_.require_rewritable(base_.retired);
  ShardLister(context_, context_.engines, dataset_.set(), {.first_source = first_source})
      .list(rewritten, [&](std::size_t shard, std::uint64_t offset, const PlannedSample& sample) {
        ordered_.add(
            to_record(static_cast<std::uint32_t>(shard), offset, RecordKind::sample, sample));
      });
}

SourceDescription AttachmentSource::describe() {
  SourceDescription description{
      .classes = class_names_, .coalesces_reads = !has_files_, .has_tables = true};
  for (std::size_t i = 0; i < old_.shards.size(); ++i) {
    const ShardEntry& shard = old_.shards[i];
    if (is_rewritten_[i]) description.shards.push_back({{shard.name, shard.split, shard.samples}});
  }
  return description;
}

void AttachmentSource::drain(const std::function<void(const PlannedSample&)>& visit) {
  PlannedSample sample;
  std::vector<PlannedMember> added;
  ordered_.drain([&](std::string_view record) {
    std::uint32_t shard = 0;
    RecordKind kind{};
    record = from_record(record, shard, std::uint64_t{}, kind);
    if (kind == RecordKind::sample) {
      from_record(record, sample);
      added.empty() ? list_unmatched(shard, sample.key) : merge(shard, sample, added);
      visit(sample);
      return;
    }
    PlannedSample part;
    std::optional<std::uint32_t> class_id;
    from_record(record, part.members, class_id);
    if (class_id) part.add_generated(label_field, std::to_string(classes_.label(*class_id)));
    std::ranges::move(part.members, std::back_inserter(added));
  });
  if (result_.rewritten_shards < old_.shards.size()) {
    std::mutex mutex;
    dataset_.for_each_sample([&](std::size_t shard, const ScannedSample& stored) {
      const std::scoped_lock lock(mutex);
      if (!is_rewritten_[shard]) list_unmatched(shard, stored.key);
    });
  }
  warn();
}

void AttachmentSource::list_unmatched(std::size_t shard, std::string_view key) {
  const char* why = "no file or row has a value for this sample, so it stays as it is";
  const FormatTraits& traits = old_.type().traits();
  if (traits.columns == ColumnRule::required && base_.manifest.fields != old_.fields) {
    throw Error(ErrorKind::data, place_of(shard, key),
                fmt::format("no file or row matches this sample, but {} requires every column in "
                            "every sample. Add a value for it, or remove the sample first",
                            traits.title));
  }
  if (!inputs_.concerns(old_.shards[shard])) return;
  ++result_.unmatched_samples;
  context_.skips.add_line(encode_skip({.path = std::string(key),
                                       .reason = unmatched_sample_reason,
                                       .message = why,
                                       .key = std::string(key)}));
  context_.findings.add(Severity::warning, unmatched_sample_reason, place_of(shard, key), why);
}

void AttachmentSource::merge(std::size_t shard, PlannedSample& sample,
                             std::vector<PlannedMember>& added) {
  ++result_.matched_samples;
  std::ranges::sort(added, {}, &PlannedMember::field);
  if (const auto twice = std::ranges::adjacent_find(added, {}, &PlannedMember::field);
      twice != added.end()) {
    throw Error(ErrorKind::data, place_of(shard, sample.key),
                fmt::format("two files or rows would both become the field {} of this sample. "
                            "Remove one of them, or store it in another field",
                            twice->field));
  }
  for (PlannedMember& member : added) {
    note_resized(shard, sample, member);
    relabelled_ += member.field == label_field ? 1U : 0U;
    const auto at =
        std::ranges::lower_bound(sample.members, member.field, {}, &PlannedMember::field);
    if (at == sample.members.end() || at->field != member.field) {
      sample.members.insert(at, std::move(member));
      continue;
    }
    if (result_.replaced_members++ == 0) {
      first_conflict_ = make_error(
          ErrorKind::data, place_of(shard, sample.key),
          message("this sample has the field {} already, so nothing was changed. Pass <replace> to "
                  "overwrite it, or choose another field with <column> or <field>",
                  member.field));
    }
    *at = std::move(member);
  }
  added.clear();
  if (!shared_columns_.empty()) require_own_columns(shard, sample);
}

/// Images of several formats may share a column, which has room for one in each sample.
void AttachmentSource::require_own_columns(std::size_t shard, const PlannedSample& sample) const {
  for (const std::string& column : shared_columns_) {
    const auto is_in_column = [&](const PlannedMember& member) {
      return member.field == column || row::shared_column_for(member.field) == column;
    };
    if (std::ranges::count_if(sample.members, is_in_column) < 2) continue;
    throw make_error(ErrorKind::data, place_of(shard, sample.key),
                     message("two fields of this sample would be stored in the column {}. Give the "
                             "new files another name with <field SRC=NAME>",
                             column));
  }
}

void AttachmentSource::note_resized(std::size_t shard, const PlannedSample& sample,
                                    const PlannedMember& added) {
  if (first_resized_ || !may_lie_on_image(added)) return;
  for (const PlannedMember& member : sample.members) {
    const std::optional<IndexedImage>& image = member.image;
    if (!image || member.field == added.field ||
        (image->width == image->original_width && image->height == image->original_height)) {
      continue;
    }
    first_resized_ = {
        Severity::warning, "resized_images",
        fmt::format(
            "this image was {}x{}, and is stored as {}x{}. The field {} is attached as it "
            "is. If it has masks or coordinates for the original images, pack them together "
            "with the images instead, which resizes both",
            image->original_width, image->original_height, image->width, image->height,
            added.field),
        place_of(shard, sample.key)};
  }
}

void AttachmentSource::warn() const {
  if (first_resized_) context_.findings.add(*first_resized_);
  for (const std::string& field : fields_) {
    const std::string_view role = row::shared_column_for(field);
    const auto rival = std::ranges::find(old_.fields, role, row::shared_column_for);
    if (role.empty() || rival == old_.fields.end() || is_one_of(field, old_.fields)) continue;
    context_.findings.add(
        Severity::warning, "second_image", {},
        fmt::format("the new field {} differs from {} only in its format, and does "
                    "not replace it. To name it, pass --field, as in SRC=mask",
                    field, *rival));
  }
}

void AttachmentSource::require_new_keys() {
  if (first_conflict_ && !inputs_.given.replace) throw Error(*first_conflict_);
  if (old_.classes.empty() && !class_names_.empty() && is_one_of(label_field, old_.fields) &&
      relabelled_ < old_.samples()) {
    throw_usage_error(dataset_.set().folder,
                      "the new labels are names, but the other samples keep numbers that have no "
                      "names. Give every sample a label, or use numbers in the table");
  }
}

}  // namespace shard
