// Lists, groups, labels, joins, deduplicates and sorts files into samples.
#include "jobs/pack/loose_file_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "jobs/pack/deduplicator.h"
#include "jobs/pack/source_listing.h"
#include "pipeline/options.h"
#include "pipeline/sample_images.h"
#include "source/samples/join/split_list_stage.h"
#include "source/samples/join/table_stage.h"
#include "source/samples/layout/name_words.h"
#include "source/samples/named/layout_labeler.h"
#include "source/table/class_file.h"

namespace shard {
namespace {

bool is_data_field(const std::string& field) {
  return content_rank(field) == 0 && !is_image_field(field);
}

ClassList make_class_list(const SourceContext& context, const PackOptions& options,
                          const std::vector<std::string>& known) {
  const Path& file = options.classes_file;
  if (file.empty() && known.empty()) return ClassList(options.class_order);
  if (file.empty()) return ClassList(known, true, options.class_order);
  return ClassList(table::read_class_entries(file, context.text(options.tables.encoding)),
                   !known.empty());
}

}  // namespace

LooseFileSource::LooseFileSource(const PlanContext& context, const PackOptions& options,
                                 const PackOptions& typed, const Manifest& base)
    : context_(context),
      options_(options),
      laid_out_(with_layout_options({options.sources, options.layout, options.selection,
                                     options.tables, options.classes_file, options.split})),
      classes_(make_class_list(context, options, base.classes)),
      labeler_(
          {options.labels_from_dirs, options.splits_from_dirs, options.split, options.val_share},
          classes_),
      advisor_(context),
      ordered_(context.job, context.scratch, context.job.memory_for(memory_share::plan_sort)),
      required_(as_fields(options.selection.require)),
      requires_data_(std::ranges::any_of(required_, is_data_field)) {
  if (options.labels_from_dirs && !classes_.is_given())
    class_check_.emplace(options.splits_from_dirs, options.val_share > 0);
  collect(typed, base);
  class_names_ = classes_.finish();
  labeler_.check_classes(class_names_, options.classes_file, context.findings);
  warn_of_layout(!typed.split.empty() || options.split != default_split);
  warn_of_empty_splits(base);
}

SourceDescription LooseFileSource::describe() {
  return {.shards = lay_out_shards(options_, splits(), context_.findings),
          .classes = class_names_,
          .found = found_,
          .suggestions = suggestions_,
          .has_tables = has_tables()};
}

void LooseFileSource::collect(const PackOptions& typed, const Manifest& base) {
  const Selection& selection = options_.selection;
  FileRoles roles(laid_out_);
  SourceListing inputs(context_,
                       {selection, options_.tables, options_.archives, options_.classes_file,
                        options_.output, context_.spool_folder, options_.layout, roles},
                       context_.engines);
  context_.job.begin_step("planning");
  Deduplicator deduplicator(context_);
  const auto take = [&](Candidate& candidate) {
    if (!is_complete(candidate)) return;
    selection.dedup ? deduplicator.add(candidate, labeler_.splits()[candidate.split])
                    : accept(candidate);
  };
  const bool is_named = options_.layout.name != NamedLayout::none;
  const bool has_own_splits =
      !typed.split.empty() || options_.splits_from_dirs || !options_.split_column.empty();
  SideFiles side_files = read_side_files(context_, laid_out_, roles);
  if (has_own_splits && options_.layout.split_lists.empty()) side_files.split_lists.clear();
  const bool follows_coco_splits =
      !has_own_splits && side_files.split_lists.empty() &&
      !std::ranges::all_of(side_files.coco_files, &std::string::empty, &FoundTable::split);
  TableStage tables(context_,
                    {laid_out_.tables, options_.labels_from_dirs, has_file_filter(selection),
                     options_.dry_run && !is_named, options_.split_column, &labeler_,
                     roles.folder_tables(), side_files.coco_files, follows_coco_splits, !is_named},
                    inputs.listing(), classes_, take);
  require_usage(
      tables.has_rows() || (typed.tables.columns.empty() && typed.tables.path_column.empty()),
      "<column> and <path_column> need a table. Pass one with <table>");
  require_usage(tables.has_rows() || typed.split_column.empty(),
                "<split_column> needs a table. Pass one with <table>");
  SplitListStage lists(context_, laid_out_, side_files.split_lists, classes_, labeler_,
                       [&](Candidate& candidate) { tables.add(candidate); });
  LayoutLabeler layout(context_, laid_out_, roles, side_files, labeler_,
                       has_own_splits || follows_coco_splits || !side_files.split_lists.empty());
  group(inputs, roles, tables, [&](Candidate& candidate) {
    if (const auto why =
            is_named && !candidate.is_dropped ? layout.label(candidate) : std::nullopt) {
      context_.skips.add_fault(candidate.sample.skipped(*why));
      candidate.is_dropped = true;
    }
    lists.add(candidate);
  });
  lists.finish();
  tables.finish();
  has_ambiguous_rows_ = tables.has_ambiguous_rows();
  if (selection.dedup) deduplicator.drain([this](Candidate& kept) { accept(kept); });
  if (census_.samples + context_.skips.samples() < found_)
    throw std::logic_error("some samples were neither packed nor listed as skipped");
  has_tables_ = !tables.empty();
  has_split_lists_ = !side_files.split_lists.empty();
  found_ += tables.stray_rows() + lists.stray_rows();
  std::vector<ClassEntry> named = layout.finish();
  if (!options_.classes_file.empty() || has_class_ids_) return;
  name_classes(side_files.coco_files.empty() ? std::move(named) : tables.coco_classes(), base);
}

void LooseFileSource::group(SourceListing& inputs, const FileRoles& roles, const TableStage& tables,
                            const CandidateSink& take) {
  const std::vector<std::string> compounds = as_fields(options_.compound_fields);
  Candidate candidate;
  Grouper grouper(context_.sources, options_.same_stem, compounds, [&](FileGroup& files) {
    advisor_.add(files);
    make_candidate(files, candidate);
    take(candidate);
  });
  if (!roles.pairing().empty()) grouper.use(roles.pairing());
  // A user who has begun with the general options is advised on those.
  const bool may_be_layout =
      roles.is_idle() && tables.empty() && !options_.labels_from_dirs && !options_.splits_from_dirs;
  inputs.listing().drain([&](Entry entry) {
    if (tables.is_table(entry)) entry.kind = EntryKind::table;
    if (entry.kind == EntryKind::file && roles.is_stray(entry))
      entry.kind = EntryKind::outside_layout;
    if (entry.kind == EntryKind::folder) {
      if (!inputs.leads_to_output(entry)) labeler_.add_folder(entry.name);
    } else if (is_input(entry.kind)) {
      if (may_be_layout) recognizer_.add(entry);
      grouper.add(std::move(entry));
    } else {
      context_.skips.add_other(entry.kind, entry.path);
    }
  });
  grouper.finish();
}

/// Takes the names of the numbers in a layout's annotations. Those are stored as they are, so new
/// samples must use the numbers of the dataset that they are added to.
void LooseFileSource::name_classes(std::vector<ClassEntry> entries, const Manifest& base) {
  if (entries.empty()) return;
  if (base.classes.empty()) {
    classes_ = ClassList(std::move(entries), true);
    return;
  }
  const bool are_numbered = options_.layout.name != NamedLayout::voc;
  const std::vector<std::string> names = names_by_number(entries);
  for (std::size_t number = 0; number < names.size(); ++number) {
    const std::string& name = names[number];
    if (is_unused_class(name, number) ||
        (are_numbered ? number < base.classes.size() && base.classes[number] == name
                      : is_one_of(name, base.classes))) {
      continue;
    }
    context_.findings.add(
        Severity::warning, "other_classes", {.path = options_.sources.front()},
        fmt::format("the new annotations have the class '{}'{}, but the dataset "
                    "does not. Pack all sources together instead",
                    name, are_numbered ? fmt::format(" as number {}", number) : ""));
    return;
  }
}

void LooseFileSource::make_candidate(FileGroup& group, Candidate& candidate) {
  ++found_;
  context_.job.advance(group.files.size(), 0);
  PlannedSample& sample = candidate.sample;
  sample.key = wds::make_key(group.stem);
  sample.members.clear();
  for (GroupedFile& file : group.files) {
    sample.members.push_back({std::move(file.field), file.source, std::move(file.path), file.size,
                              file.range, file.modified});
  }
  candidate.stem = std::move(group.stem);
  candidate.is_dropped = true;

  for (std::size_t i = 0; i < group.files.size(); ++i) {
    if (group.files[i].kind == EntryKind::file) continue;
    context_.skips.add_fault(sample.skipped(sample.members[i], skip_for(group.files[i].kind)));
    return;
  }
  if (const std::optional<Skip> misplaced = labeler_.assign(candidate)) {
    context_.skips.add_fault(sample.skipped(*misplaced));
    return;
  }
  candidate.is_dropped = false;
}

std::optional<Skip> LooseFileSource::missing_fields(const Candidate& candidate) const {
  std::vector<std::string> missing;
  for (const std::string& field : required_) {
    const auto provides = [&](const PlannedMember& member) {
      return member.field == field ||
             (field == "jpg" && is_encoded_image(options_.images, candidate.sample, member.field));
    };
    if (std::ranges::none_of(candidate.sample.members, provides) &&
        !(field == label_field && candidate.class_id)) {
      missing.push_back(field);
    }
  }
  if (missing.empty()) return std::nullopt;
  return Skip{.reason = "incomplete",
              .message = message("this sample does not have {}, which <require> asks for",
                                 listed(missing))};
}

bool LooseFileSource::is_complete(const Candidate& candidate) {
  if (candidate.is_dropped) return false;
  const std::optional<Skip> skip = missing_fields(candidate);
  if (skip) context_.skips.add_filtered(candidate.sample.skipped(*skip));
  return !skip;
}

void LooseFileSource::accept(const Candidate& candidate) {
  const PlannedSample& sample = candidate.sample;
  const SampleMedia media = media_of(sample.members);
  census_.add(media);
  advisor_.add_packed(candidate, media);
  if (class_check_) class_check_->add(candidate, media);
  if (media == SampleMedia::recording && first_recording_.empty())
    first_recording_ = context_.locate(sample.first_file()).path;
  split_counts_.resize(labeler_.splits().size());
  SplitSize& size = split_counts_[candidate.split].at(static_cast<std::size_t>(media));
  ++size.samples;
  // A label's digits always fit one block.
  size.bytes += sample.tar_bytes() + (candidate.class_id ? tar::member_bytes(1) : 0);
  if (candidate.class_id) classes_.note_sample(*candidate.class_id);
  has_class_ids_ = has_class_ids_ || candidate.class_id;

  record_.clear();
  append_record(record_, candidate.split, order_hash(options_, sample.key), SortKey{sample.key},
                sample.members, candidate.class_id);
  ordered_.add(record_);
}

void LooseFileSource::warn_of_layout(bool is_split_named) {
  if (options_.layout.name != NamedLayout::none) return;
  const auto is_split_list = [&](const Path& file) {
    const std::string name = file.stem();
    return split_named_alone(name) != SplitKind::none ||
           (is_split_named && names_split(name, options_.split));
  };
  suggestions_ = advisor_.finish(
      {.labels_from_dirs = options_.labels_from_dirs,
       .splits_from_dirs = options_.splits_from_dirs,
       .splits_from_column =
           (has_tables_ && !options_.split_column.empty()) || !options_.layout.split_lists.empty(),
       .split = options_.split,
       .is_split_named = is_split_named,
       .draws_val = options_.val_share > 0,
       .orders_naturally = options_.class_order == ClassOrder::natural,
       .has_classes = classes_.is_given(),
       .has_tables = has_tables_,
       .has_split_table = std::ranges::any_of(options_.tables.files, is_split_list) ||
                          std::ranges::any_of(options_.tables.coco_files, is_split_list),
       .keeps_archives = options_.archives.nested == Nested::keep,
       .strip = options_.archives.strip,
       .required = required_},
      context_.findings);
  if (const std::optional<Suggestion> named = recognizer_.suggestion()) suggestions_ = {*named};
  if (class_check_) class_check_->warn(labeler_, context_.findings);
  if (!classes_.is_given() && options_.class_order == ClassOrder::bytes)
    warn_of_numbered_classes(class_names_, context_.findings);
  warn_of_skipped_recordings();
}

void LooseFileSource::warn_of_empty_splits(const Manifest& base) const {
  std::set<std::string> filled;
  for (const SplitSize& split : splits()) filled.insert(split.name);
  if (filled.empty()) return;
  for (const ShardEntry& shard : base.shards) filled.insert(shard.split);
  const auto warn = [&](std::string why) {
    context_.findings.add(Severity::warning, "empty_split", {}, std::move(why));
  };
  if (options_.val_share > 0 && filled.size() == 1 &&
      (*filled.begin() == held_out_split || labeler_.splits().size() == 2)) {
    warn(
        fmt::format("--val put all samples in the split {}, because there are too few samples for "
                    "this percentage. Change the percentage, or add more samples",
                    *filled.begin()));
    return;
  }
  if (!options_.splits_from_dirs) return;
  for (const std::string& name : labeler_.splits()) {
    if (is_split_name(name) && !filled.contains(name))
      warn(
          fmt::format("all samples of the split {} are skipped. Pack that split separately, or "
                      "leave it out with --exclude",
                      name));
  }
}

void LooseFileSource::warn_of_skipped_recordings() const {
  if (first_recording_.empty() || !lacks_image(SampleMedia::recording)) return;
  context_.findings.add(
      Severity::warning, "skipped_recordings", {.path = first_recording_},
      fmt::format(
          "audio and video files such as this one are skipped ({}), because most samples are "
          "images. Pack them separately with --require {}, or leave them out with --exclude",
          counted(census_.with_media - census_.with_image, "sample"),
          split_name(first_recording_).field));
}

std::vector<SplitSize> LooseFileSource::splits() const {
  std::vector<SplitSize> splits;
  for (std::size_t i = 0; i < split_counts_.size(); ++i) {
    SplitSize size{labeler_.splits()[i]};
    for (std::size_t media = 0; media < split_counts_[i].size(); ++media) {
      if (lacks_image(static_cast<SampleMedia>(media))) continue;
      size.samples += split_counts_[i].at(media).samples;
      size.bytes += split_counts_[i].at(media).bytes;
    }
    if (size.samples > 0) splits.push_back(std::move(size));
  }
  return splits;
}

void LooseFileSource::drain(const std::function<void(const PlannedSample&)>& visit) {
  PlannedSample sample;
  PlannedSample previous;
  ordered_.drain([&](std::string_view record) {
    std::optional<std::uint32_t> class_id;
    from_record(record, std::uint8_t{}, std::uint64_t{}, SortKey{sample.key}, sample.members,
                class_id);
    if (lacks_image(media_of(sample.members))) {
      context_.skips.add_fault(
          sample.skipped({.reason = "no_image",
                          .message = "this sample has no image, but most other samples have one"}));
      return;
    }
    // Equal keys have equal hashes, so they are adjacent in any order.
    if (sample.key == previous.key) {
      throw Error(
          ErrorKind::data, context_.locate(previous.first_file()),
          fmt::format(
              "this file collides with {}, because both would have the key {}. Rename one of them",
              context_.locate(sample.first_file()).path, sample.key));
    }
    if (class_id) add_label(sample, classes_.label(*class_id));
    visit(sample);
    std::swap(previous, sample);
  });
  check_totals();
}

/// Adds the layout suggestions to these errors, since a misread layout is their likeliest cause.
void LooseFileSource::check_totals() const {
  try {
    if (census_.samples == 0) throw context_.skips.nothing_left(options_.sources.front());
    context_.skips.enforce(options_.max_skipped, found_);
  } catch (const Error& error) {
    // The message of an ambiguous row has its own advice, which a suggestion would contradict.
    if (suggestions_.empty() || has_ambiguous_rows_) throw;
    std::vector<std::string> hints;
    hints.reserve(suggestions_.size());
    for (const auto& [options, reason] : suggestions_)
      hints.push_back(fmt::format("{} ({})", options, reason));
    throw make_error(error.kind(), error.where(),
                     message_of(error) + (". Suggestions for this layout: " + joined(hints, ", ")));
  }
}

void LooseFileSource::add_label(PlannedSample& sample, std::uint32_t label) const {
  if (const PlannedMember* rival = sample.find(label_field)) {
    throw make_error(
        ErrorKind::data, context_.locate(*rival),
        message("this file collides with the label from its folder, because both would be stored "
                "as the field cls. Remove the file, or do not pass <labels dirs>"));
  }
  sample.add_generated(label_field, std::to_string(label));
}

}  // namespace shard
