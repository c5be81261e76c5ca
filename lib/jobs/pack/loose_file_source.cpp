#include "jobs/pack/loose_file_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "jobs/pack/dedup.h"
#include "jobs/pack/table_stage.h"
#include "pipeline/options.h"
#include "source/files/file_names.h"
#include "source/table/class_file.h"

namespace shard {
namespace {

/// Two sorts are alive at once, while one drains into the next.
std::size_t sort_memory(const Job& job) { return job.memory_for(memory_share::plan_sort); }

bool has_image(const PlannedSample& sample) {
  return std::ranges::any_of(sample.members, is_primary_media_field, &PlannedMember::field);
}

ClassList make_class_list(const PlanContext& context, const std::vector<std::string>& known) {
  if (!known.empty()) return ClassList(known, true);
  const Path& file = context.options.classes_file;
  return ClassList(file.empty() ? std::vector<std::string>()
                                : table::read_class_file(file, text_context(context)));
}

}  // namespace

LooseFileSource::LooseFileSource(const PlanContext& context,
                                 const std::vector<std::string>& known_classes)
    : context_(context),
      classes_(make_class_list(context, known_classes)),
      roles_(context.options, classes_),
      layout_(context.options, context.sources),
      ordered_(context.job, context.scratch, sort_memory(context.job)),
      required_(as_fields(context.options.selection.require)) {
  gather();
  class_names_ = classes_.finish();
  roles_.judge_classes(class_names_, context.findings);
  judge_layout();
}

void LooseFileSource::describe(Plan& plan) {
  plan.shards = lay_out_shards(context_, splits());
  plan.classes = class_names_;
  plan.found = found_;
  plan.suggestions = suggestions_;
}

void LooseFileSource::gather() {
  SourceListing inputs(context_, sort_memory(context_.job));
  context_.job.begin_step("planning");
  Deduplicator copies(context_);
  const auto take = [&](Candidate& candidate) {
    if (!qualifies(candidate)) return;
    context_.options.selection.dedup ? copies.add(candidate, roles_.splits()[candidate.split])
                                     : file(candidate);
  };
  TableStage annotations(context_, inputs, classes_, sort_memory(context_.job), take);
  const std::vector<std::string> compounds = as_fields(context_.options.compound_fields);
  Candidate candidate;
  Grouper grouper(context_.sources, context_.options.same_stem, compounds, [&](Group& group) {
    layout_.add(group);
    admit(group, candidate);
    annotations.add(candidate);
  });
  inputs.listing().drain([&](Entry entry) {
    if (annotations.is_table(entry)) entry.kind = EntryKind::table;
    if (entry.kind == EntryKind::folder) {
      if (!inputs.leads_to_output(entry)) roles_.add_folder(entry.name);
    } else if (is_input(entry.kind)) {
      grouper.add(std::move(entry));
    } else {
      context_.skips.add_other(entry.kind, entry.path);
    }
  });
  grouper.finish();
  annotations.finish();
  if (context_.options.selection.dedup) copies.drain([this](Candidate& kept) { file(kept); });
  suggestions_ = layout_.suggest(!annotations.empty());
}

void LooseFileSource::admit(Group& group, Candidate& candidate) {
  ++found_;
  context_.job.advance(group.files.size(), 0);
  PlannedSample& sample = candidate.sample;
  sample.key = wds::make_key(group.stem);
  sample.members.clear();
  for (GroupedFile& file : group.files) {
    sample.members.push_back({std::move(file.field), file.source, std::move(file.path), file.size,
                              file.place, file.modified});
  }
  candidate.stem = std::move(group.stem);
  candidate.is_dropped = true;

  for (std::size_t i = 0; i < group.files.size(); ++i) {
    if (group.files[i].kind == EntryKind::file) continue;
    context_.skips.add_fault(sample.skipped(sample.members[i], skip_for(group.files[i].kind)));
    return;
  }
  if (const std::optional<Skip> misplaced = roles_.place(candidate)) {
    context_.skips.add_fault(sample.skipped(sample.first_file(), *misplaced));
    return;
  }
  candidate.is_dropped = false;
}

std::optional<Skip> LooseFileSource::lack_of(const Candidate& candidate) const {
  std::vector<std::string> lacking;
  for (const std::string& field : required_) {
    const auto provides = [&](const PlannedMember& member) {
      return member.field == field ||
             (field == "jpg" && is_encoded_image(context_.options.images, member.field));
    };
    if (std::ranges::none_of(candidate.sample.members, provides) &&
        !(field == label_field && candidate.class_id)) {
      lacking.push_back(field);
    }
  }
  if (lacking.empty()) return std::nullopt;
  return Skip{
      .reason = "incomplete",
      .message = fmt::format("its sample lacks {}, which --require names", listed(lacking))};
}

bool LooseFileSource::qualifies(const Candidate& candidate) {
  if (candidate.is_dropped) return false;
  const std::optional<Skip> lack = lack_of(candidate);
  if (lack)
    context_.skips.add_filtered(candidate.sample.skipped(candidate.sample.first_file(), *lack));
  return !lack;
}

void LooseFileSource::file(const Candidate& candidate) {
  const PlannedSample& sample = candidate.sample;
  const bool image = has_image(sample);
  ++placed_;
  with_image_ += image ? 1 : 0;
  split_counts_.resize(roles_.splits().size());
  SplitSize& size = image ? split_counts_[candidate.split].with_image
                          : split_counts_[candidate.split].without_image;
  ++size.samples;
  // A label's digits always fit one block.
  size.bytes += sample.tar_bytes() + (candidate.class_id ? tar::member_bytes(1) : 0);
  if (candidate.class_id) classes_.note_sample(*candidate.class_id);

  record_.clear();
  put(record_, candidate.split);
  put_big_endian(record_, order_hash(context_.options, sample.key));
  put_sample(record_, sample);
  put(record_, candidate.class_id.value_or(no_class));
  ordered_.add(record_);
}

void LooseFileSource::judge_layout() {
  for (const auto& [options, reason] : layout_.suggest_pairings()) {
    context_.findings.add(
        Severity::warning, "unpaired_files", {},
        fmt::format("files that may belong together became samples of their own; try {} ({})",
                    options, reason));
  }
  const std::vector<SplitSize> all = splits();
  if (context_.options.val_share > 0 && all.size() == 1 &&
      (all[0].name == held_out_split || roles_.splits().size() == 2)) {
    context_.findings.add(
        Severity::warning, "empty_split", {},
        fmt::format("--val left all samples in the split {}, since there are so few", all[0].name));
  }
}

std::vector<SplitSize> LooseFileSource::splits() const {
  std::vector<SplitSize> splits;
  for (std::size_t i = 0; i < split_counts_.size(); ++i) {
    SplitSize size = split_counts_[i].with_image;
    size.name = roles_.splits()[i];
    if (!needs_image()) {
      size.samples += split_counts_[i].without_image.samples;
      size.bytes += split_counts_[i].without_image.bytes;
    }
    if (size.samples > 0) splits.push_back(std::move(size));
  }
  return splits;
}

void LooseFileSource::drain(const std::function<void(const PlannedSample&)>& visit) {
  constexpr std::size_t order_bytes = sizeof(std::uint8_t) + sizeof(std::uint64_t);
  PlannedSample sample;
  PlannedSample previous;
  ordered_.drain([&](std::string_view record) {
    parse_sample(record.substr(order_bytes), sample);
    if (needs_image() && !has_image(sample)) {
      context_.skips.add_fault(sample.skipped(
          sample.first_file(),
          {.reason = "no_image", .message = "most samples have an image, and this one has none"}));
      return;
    }
    // Equal keys hash alike, so they meet here whatever the order.
    if (sample.key == previous.key) {
      throw Error(ErrorKind::data, context_.locate(previous.first_file()),
                  fmt::format("collides with {}: both would have the key {}; rename one of them",
                              context_.locate(sample.first_file()).path, sample.key));
    }
    const auto class_id = load<std::uint32_t>(&record[record.size() - sizeof(std::uint32_t)]);
    if (class_id != no_class) add_label(sample, classes_.label(class_id));
    visit(sample);
    std::swap(previous, sample);
  });
  judge_totals();
}

/// A layout that was not understood is the likeliest cause of these failures.
void LooseFileSource::judge_totals() const {
  try {
    if (placed_ == 0) throw context_.skips.nothing_left(context_.options.sources.front());
    context_.skips.enforce(context_.options.max_skipped, found_);
  } catch (const Error& error) {
    if (suggestions_.empty()) throw;
    std::vector<std::string> hints;
    hints.reserve(suggestions_.size());
    for (const auto& [options, reason] : suggestions_)
      hints.push_back(fmt::format("{} ({})", options, reason));
    throw Error(error.kind(), error.where(),
                fmt::format("{}. The layout suggests: {}", as_finding(error, "").message,
                            joined(hints, "; ")));
  }
}

void LooseFileSource::add_label(PlannedSample& sample, std::uint32_t label) const {
  if (const PlannedMember* rival = sample.find(label_field)) {
    throw Error(ErrorKind::data, context_.locate(*rival),
                "collides with the label from its folder: both would be the field cls; leave out "
                "--labels dirs, or remove the file");
  }
  sample.add_generated(label_field, std::to_string(label));
}

}  // namespace shard
