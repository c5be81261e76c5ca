// Gives a TableJoin the names of each stored sample, and each group of new files as a row.
#include "jobs/edit/attachment_join.h"

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/json/inspect.h"
#include "formats/media/kind.h"
#include "formats/row/row.h"
#include "formats/table/encoding.h"
#include "jobs/pack/source_listing.h"
#include "source/samples/grouper.h"
#include "source/samples/join/table_stage.h"

namespace shard {
namespace {

/// The key, and the source paths with and without their extensions. With a `split`, each of them
/// also in a folder of that name. If only that split is matched, also without its folder.
std::vector<std::string> names_to_match(const ScannedSample& sample, const std::string& split,
                                        bool is_only_split) {
  std::vector<std::string> names;
  names.reserve(2 * sample.members.size() + 1);
  const auto add = [&](std::string_view name) {
    // Other people's tars often have `./` before every name.
    name.remove_prefix(name.starts_with("./") && name.size() > 2 ? 2 : 0);
    if (!names.empty() && name == names.front()) return;  // most stems are the key
    names.emplace_back(name);
    if (split.empty()) return;
    if (!name.starts_with(split + '/')) {
      names.push_back(split + '/' + std::string(name));
    } else if (is_only_split) {
      names.emplace_back(name.substr(split.size() + 1));
    }
  };
  add(sample.key);
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    const std::string path = sample.source_of(i);
    if (path.empty()) continue;
    const std::string ending = '.' + std::string(sample.members[i].field);
    add(path);
    add(path.ends_with(ending) ? std::string_view(path).substr(0, path.size() - ending.size())
                               : split_name(path).stem);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

/// A join matches the paths of a candidate's members, so each name is a member without a field. The
/// first has the sample's shard and offset. A key that was made safe sorts apart from its source's
/// name, so a sample may need several candidates.
std::map<std::uint64_t, Candidate> candidates_for(std::size_t shard, const ScannedSample& sample,
                                                  std::vector<std::string> names) {
  std::map<std::uint64_t, Candidate> by_match_key;
  for (std::string& name : names) {
    Candidate& candidate = by_match_key[table::match_key(to_nfc(name_as_utf8(name)))];
    if (candidate.stem.empty()) candidate = {name, {std::string(sample.key)}};
    candidate.sample.members.reserve(names.size());
    candidate.sample.members.push_back(
        {.path = std::move(name), .size = shard, .range = {.offset = sample.offset}});
  }
  return by_match_key;
}

/// Loaders decode a field by its extension.
void require_fitting(const std::string& key, const PlannedMember& cell) {
  const row::Kind kind = row::kind_of(cell.field);
  const bool is_binary = kind > row::Kind::json || is_media_field(cell.field);
  if (!is_binary &&
      (kind != row::Kind::json || json::is_valid(json::replace_non_finite(cell.content, "null"))))
    return;
  throw make_error(
      ErrorKind::usage, {.key = key},
      message("the cell '{}' cannot be the field {}, because it is {}. Choose a field "
              "that ends in {} with <column>{}",
              clipped(cell.content, 60), cell.field, is_binary ? "text" : "not JSON",
              is_binary ? "txt or json" : "txt", is_binary ? ", or attach files" : ""));
}

class AttachmentJoin {
 public:
  AttachmentJoin(const PlanContext& context, const AttachInputs& inputs, ClassList& classes,
                 const std::function<void(const Attachment&)>& take)
      : context_(context),
        request_(inputs),
        inputs_(inputs.options),
        classes_(classes),
        take_(take) {
    leftovers_.divert_lines([this](std::string_view line) { list_leftover(line); });
  }

  std::uint64_t run(const LockedDataset& dataset) {
    const SourceOptions source_options{inputs_.sources, inputs_.layout, inputs_.selection,
                                       inputs_.tables};
    const std::vector<ShardEntry>& shards = dataset.manifest().shards;
    FileRoles roles(source_options);
    SourceListing listing(context_,
                          {inputs_.selection,
                           inputs_.tables,
                           inputs_.archives,
                           {},
                           inputs_.output,
                           {},
                           inputs_.layout,
                           roles},
                          context_.engines);
    TableStage tables(joining_,
                      {.tables = inputs_.tables,
                       .labeler = &labeler_,
                       .audits_splits = false,
                       .is_exact = !request_.given.by_name,
                       .refuses_guesses = true,
                       .on_match = [&](const Candidate& one,
                                       const JoinedRow& row) { warn_of_doubts(one, row, shards); }},
                      listing.listing(), classes_, [this](Candidate& one) { pass_on(one, false); });
    std::optional<TableJoin> files;
    if (!inputs_.sources.empty()) {
      files.emplace(joining_, TableJoin::Options{.is_exact = !request_.given.by_name}, classes_,
                    labeler_);
      add_files(listing, roles, tables, *files);
    }
    const bool has_splits = shards.front().split != shards.back().split;
    const bool is_only_split = !request_.given.split.empty();
    std::mutex mutex;
    dataset.for_each_sample([&](std::size_t shard, const ScannedSample& sample) {
      if (!request_.concerns(shards[shard])) return;
      std::map<std::uint64_t, Candidate> candidates = candidates_for(
          shard, sample,
          names_to_match(sample, has_splits || is_only_split ? shards[shard].split : std::string(),
                         is_only_split));
      const std::scoped_lock lock(mutex);
      for (auto& [key, candidate] : candidates) {
        if (files) files->add_sample(candidate);
        if (!tables.empty()) tables.add(candidate);
      }
    });
    tables.finish();
    is_joining_files_ = true;
    if (files) files->drain([this](Candidate& one) { pass_on(one, true); });
    return unmatched_;
  }

 private:
  void add_files(SourceListing& listing, const FileRoles& roles, const TableStage& tables,
                 TableJoin& join) {
    RowOrigin origin{"the new files", "group"};
    // So `val/1.npy` is not taken for `train/1`.
    if (context_.sources.size() == 1) origin.path_context.split = source_split();
    origin.path_context.source_split = origin.path_context.split;
    join.begin_table(std::move(origin));
    const std::vector<std::string> compounds = as_fields(inputs_.compound_fields);
    std::uint64_t number = 0;
    Grouper grouper(context_.sources, SameStem::pair, compounds, [&](FileGroup& group) {
      context_.job.advance(group.files.size(), 0);
      join.add_row({.number = ++number}, row_for(group));
    });
    if (!roles.pairing().empty()) grouper.use(roles.pairing());
    listing.listing().drain([&](Entry entry) {
      if (entry.kind == EntryKind::folder) return;
      if (tables.is_table(entry)) entry.kind = EntryKind::table;
      is_input(entry.kind) ? grouper.add(std::move(entry))
                           : context_.skips.add_other(entry.kind, entry.path);
    });
    grouper.finish();
  }

  [[nodiscard]] SplitKind source_split() const {
    return split_mentioned_in(real_path(context_.sources.front().root()).filename().native());
  }

  /// The content of each of the row's members is the record of a PlannedMember.
  [[nodiscard]] table::RowContent row_for(const FileGroup& group) const {
    table::RowContent row{.path = to_nfc(name_as_utf8(group.stem))};
    for (const GroupedFile& file : group.files) {
      const PlannedMember member{file.field, file.source, file.path,
                                 file.size,  file.range,  file.modified};
      if (file.kind != EntryKind::file) {
        throw make_error(ErrorKind::data, context_.locate(member),
                         skip_for(file.kind).message +
                             message(". Fix this file, or leave it out with <exclude>"));
      }
      row.members.emplace_back(file.field, to_record(member));
    }
    return row;
  }

  void pass_on(Candidate& candidate, bool is_from_files) const {
    std::vector<PlannedMember>& members = candidate.sample.members;
    Attachment attachment{static_cast<std::uint32_t>(members.front().size),
                          members.front().range.offset,
                          {},
                          candidate.class_id};
    for (PlannedMember& member : members) {
      if (member.field.empty()) continue;
      if (is_from_files) {
        from_record(member.content, attachment.members.emplace_back());
      } else if (member.size > 0) {  // an empty cell must not replace a value
        require_fitting(candidate.sample.key, member);
        attachment.members.push_back(std::move(member));
      }
    }
    if (candidate.is_dropped) return;
    if (!is_from_files) warn_of_missing_values(candidate.sample.key, attachment);
    if (!attachment.members.empty() || attachment.class_id) take_(attachment);
  }

  void warn_of_doubts(const Candidate& candidate, const JoinedRow& row,
                      const std::vector<ShardEntry>& shards) const {
    const std::string& split = shards[candidate.sample.members.front().size].split;
    const SplitKind in_row = split_kind(row.content.split);
    if (in_row != SplitKind::none && is_split_name(split) && in_row != split_kind(split)) {
      context_.findings.add(
          Severity::warning, "other_split", {.key = candidate.sample.key},
          fmt::format("{} is for the split '{}', but matches this sample of the split '{}'. Check "
                      "that the table belongs to these samples",
                      row.location(), row.content.split, split));
    }
    const std::optional<std::uint64_t> number = parse_unsigned(row.content.label.value_or(""));
    if (number && candidate.class_id && *number != *candidate.class_id) {
      context_.findings.add(
          Severity::warning, "label_read_as_name", {.key = candidate.sample.key},
          fmt::format("the dataset has numbers as class names, so {0} in {1} was read as a name, "
                      "and its label is not {0}. If the column has labels, write the class names "
                      "instead, which `shardpack info --stats` shows",
                      *number, row.location()));
    }
  }

  void warn_of_missing_values(const std::string& key, const Attachment& attachment) const {
    for (const auto& [column, typed] : inputs_.tables.columns) {
      const std::string field = as_field(typed).value_or("");
      if (typed == "-" || column == "*" || (field == label_field && attachment.class_id) ||
          std::ranges::count(attachment.members, field, &PlannedMember::field) > 0) {
        continue;
      }
      context_.findings.add(Severity::warning, "missing_value", {.key = key},
                            fmt::format("the column {} is empty in this sample's row, so the field "
                                        "{} stays as it was",
                                        column, field));
    }
  }

  /// The joins speak of files and of pack's options, where this job has samples.
  [[nodiscard]] std::string in_own_words(const Skip& skip) const {
    const std::string& text = skip.message.text;
    const std::string row = is_joining_files_ ? "" : text.substr(0, text.find(": ")) + ": ";
    if (skip.reason == "inexact_row") {
      return fmt::format(
          "{}no sample has this key or source path, but {} has it with other folders or in another "
          "letter case. If such names are unique, also among samples that are not in the dataset, "
          "pass --by-name",
          row, text.substr(text.find(": ") + 2));
    }
    if (skip.reason == "ambiguous_row") {
      return row +
             "several samples have this name. Write the whole key. If splits share it, write it as "
             "in val/17, or pass --split";
    }
    if (skip.reason == "unknown_class")
      return "the label of this sample is not the number of a class";
    if (skip.reason != "no_file") return text;
    if (is_joining_files_) {
      return "no sample has this name as its key or source path. If the files have an ending that "
             "the samples lack, pass --suffix or --compound";
    }
    const bool is_plain = text.find("the sources have no such file") != std::string::npos;
    return is_plain ? row + "no sample has this key or source path" : text;
  }

  void list_leftover(std::string_view line) {
    const Skip skip = parse_skip(line).value_or(Skip());
    // Such samples are listed later, once all of their candidates are known.
    if (skip.reason == "no_row") return;
    const std::string why = in_own_words(skip);
    ++unmatched_;
    context_.skips.add_line(
        encode_skip({.path = skip.path, .reason = unmatched_input_reason, .message = why}));
    context_.findings.add(Severity::warning, unmatched_input_reason, {.path = skip.path}, why);
  }

  const PlanContext& context_;
  const AttachInputs& request_;
  const PackOptions& inputs_;
  ClassList& classes_;
  const std::function<void(const Attachment&)>& take_;
  SkipLog leftovers_;
  SourceContext joining_{context_.job, context_.sources,  context_.containers,   context_.scratch,
                         leftovers_,   context_.findings, context_.max_expansion};
  FolderLabeler labeler_{{.split = std::string(default_split)}, classes_};
  std::atomic<std::uint64_t> unmatched_ = 0;
  bool is_joining_files_ = false;
};

}  // namespace

std::uint64_t join_attachments(const PlanContext& context, const AttachInputs& inputs,
                               const LockedDataset& dataset, ClassList& classes,
                               const std::function<void(const Attachment&)>& take) {
  return AttachmentJoin(context, inputs, classes, take).run(dataset);
}

}  // namespace shard
