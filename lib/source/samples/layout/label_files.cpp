// Picks out files that describe other files, suggests their options, and warns if they go unused.
#include "source/samples/layout/label_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "base/wording.h"
#include "dataset/file_kind.h"
#include "formats/common/text.h"
#include "source/archive/open_archives.h"
#include "source/samples/class_list.h"
#include "source/samples/layout/name_words.h"
#include "source/table/class_file.h"
#include "source/table/table.h"

namespace shard {
namespace {

constexpr std::size_t max_label_files = 64;
constexpr auto table_fields = std::to_array<std::string_view>(
    {"csv", "tsv", "jsonl", "json", "parquet", "csv.gz", "jsonl.gz", "json.gz"});
constexpr auto other_label_fields =
    std::to_array<std::string_view>({"txt", "names", "yaml", "xml", "mat", "xlsx", "xls", "lst"});

std::string_view without_extension(const GroupedFile& file) {
  const std::string_view name = base_name(file.path);
  return name.substr(0, name.rfind('.'));
}

bool is_class_list(const GroupedFile& file) {
  constexpr auto names =
      std::to_array<std::string_view>({"classes.txt", "_classes.txt", "classnames.txt",
                                       "class_names.txt", "data.yaml", "dataset.yaml"});
  return file.field == "names" || is_one_of(ascii_lower(base_name(file.path)), names);
}

/// Such as `list_eval_partition.txt`: it may list the samples of all splits.
bool names_a_division(const GroupedFile& file) {
  return mentions(base_name(file.path), {"split", "partition"});
}

/// Hidden files, and those that tools write beside a dataset or that competitions ask for.
bool describes_no_samples(const GroupedFile& file) {
  return mentions('/' + file.path, {"/."}) ||
         mentions(base_name(file.path), {"readme", "licen", "submission", "dataset-metadata",
                                         "dataset_info", "manifest.json"});
}

}  // namespace

void LabelFiles::add(const FileGroup& group, bool has_media) {
  if (has_media) {
    media_trial_.add(group.stem);
  } else if (const std::string_view name = base_name(group.files[0].path);
             other_trial_.would_draw(group.stem) && file_kind(name) == FileKind::loose &&
             !is_label_file_name(name)) {
    other_trial_.add(group.stem);
  }
  for (const GroupedFile& file : group.files) {
    if (!is_one_of(file.field, table_fields) && !is_one_of(file.field, other_label_fields))
      continue;
    FieldFiles& files = by_field_[file.field];
    files.is_paired = files.is_paired || has_media;
    if (has_media) continue;
    // Past this many, the files of a field are samples or belong to one each.
    const std::uint64_t max_examined = group.files.size() == 1 ? 100'000 : 1000;
    if (++files.count > max_examined || describes_no_samples(file)) continue;
    const bool is_named = is_label_file_name(base_name(file.path)) || is_class_list(file) ||
                          split_named_alone(without_extension(file)) != SplitKind::none;
    std::vector<GroupedFile>& kept = is_named ? files.named : files.others;
    if (kept.size() < max_label_files) kept.push_back(file);
  }
}

LabelFiles::LabelFile LabelFiles::classify(const GroupedFile& file) {
  const std::string_view name = base_name(file.path);
  LabelFile found{file, LabelRole::other, split_named_alone(without_extension(file))};
  if (found.split == SplitKind::none)
    found.split = split_mention(Path(file.path).parent_path().filename().native()).kind;
  if (is_class_list(file)) {
    found.role = LabelRole::classes;
  } else if (file.field == "json" &&
             mentions(name, {"coco", "instances", "captions_", "keypoints"})) {
    found.role = LabelRole::coco;
  } else if (is_one_of(file.field, table_fields) ||
             (file.field == "txt" && mentions(name, {"label", "caption"}))) {
    found.role = LabelRole::table;
  }
  return found;
}

std::optional<TableMatch> LabelFiles::try_tables(const std::vector<Entry>& tables) const {
  return (is_media_ ? media_trial_ : other_trial_).match(context_, tables);
}

/// Such as `config.json`: it reads as a table, but names no sample.
bool LabelFiles::is_settings(const GroupedFile& file) const {
  constexpr std::uint64_t max_settings_bytes = 16 << 10;
  if (file.field != "json" || file.size > max_settings_bytes) return false;
  const std::optional<TableMatch> match = try_table(file);
  return match && match->is_table && !match->names_any;
}

bool LabelFiles::has_coco_lists(const GroupedFile& file) const {
  constexpr std::uint64_t max_records = 200'000;
  std::uint64_t records = 0;
  bool has_images = false;
  bool has_annotations = false;
  const auto visit = [&](const json::JsonRecord& record) {
    const auto has = [&](std::string_view section, std::string_view key) {
      return record.section == section && json::find_property(record.members, key) != nullptr;
    };
    has_images = has_images || has("images", "id");
    has_annotations = has_annotations || has("annotations", "image_id");
    return (!has_images || !has_annotations) && ++records < max_records;
  };
  try {
    table::read_json(context_.job, archive::open_entry(context_.sources, context_.containers, file),
                     json::JsonShape::sections, visit);
  } catch (const Error&) {
    context_.job.checkpoint();  // a cancellation is not the file's fault
  }
  return has_images && has_annotations;
}

void LabelFiles::find_coco_files() {
  constexpr std::size_t max_tried_files = 8;
  std::size_t tried = 0;
  for (LabelFile& found : files_) {
    if (found.role != LabelRole::table || found.file.field != "json") continue;
    if (++tried > max_tried_files) return;
    if (has_coco_lists(found.file)) found.role = LabelRole::coco;
  }
}

void LabelFiles::finish(const FolderTree& folders, const LayoutOptions& given,
                        bool has_unpaired_files) {
  const FolderStats& all = *folders.top().stats;
  is_media_ = folders.is_media();
  for (const auto& [field, files] : by_field_) {
    if (!folders.is_media() && 2 * files.count > all.samples) continue;  // they are the samples
    for (const GroupedFile& file : files.named) files_.push_back(classify(file));
    // Text and YAML are mostly notes, and an unnamed Parquet file is reported as a shard.
    if (files.is_paired || has_unpaired_files ||
        is_one_of(field, std::array{"txt", "yaml", "parquet"})) {
      continue;
    }
    for (const GroupedFile& file : files.others) {
      if (!is_settings(file)) files_.push_back(classify(file));
    }
  }
  find_coco_files();
  std::erase_if(files_, [&](const LabelFile& found) {
    if (found.role == LabelRole::classes) return given.has_classes;
    // The caption of a missing image, such as `val_0017.txt`.
    const bool is_numbered = std::ranges::count_if(base_name(found.file.path), is_ascii_digit) > 2;
    return is_numbered && found.role != LabelRole::coco &&
           (has_unpaired_files || by_field_[found.file.field].is_paired);
  });
  std::ranges::sort(files_, {}, [](const LabelFile& found) {
    return std::tie(found.file.path, found.file.source);
  });
  if (folders.splits_below(folders.top()).empty()) find_split_list(given);
}

void LabelFiles::find_split_list(const LayoutOptions& given) {
  if (given.splits_from_dirs || given.splits_from_column || given.has_split_table) return;
  const auto divides = [&](const LabelFile& found) {
    const auto is_other_split = [&](const LabelFile& other) {
      return other.split != SplitKind::none && other.split != found.split;
    };
    return names_a_division(found.file) ||
           (found.split > SplitKind::training &&
            (!given.is_split_named || std::ranges::any_of(files_, is_other_split)));
  };
  // `val.txt` is a better example than `aeroplane_val.txt` or `val.json`.
  const auto rank = [&](const LabelFile& found) {
    return std::tuple(!divides(found), base_name(found.file.path).size());
  };
  const auto best = std::ranges::min_element(files_, {}, rank);
  if (best != files_.end() && divides(*best)) split_list_ = *best;
}

bool LabelFiles::has_tables() const {
  return std::ranges::any_of(
      files_, [](const LabelFile& found) { return found.role != LabelRole::classes; });
}

std::string LabelFiles::typed(const LabelFile& label_file) const {
  return shell_word(context_.sources[label_file.file.source].locate(label_file.file.path).native());
}

std::optional<Suggestion> LabelFiles::suggest_tables(const std::vector<Subfolder>& splits,
                                                     const LayoutOptions& given) const {
  const auto files_where = [&](auto holds) {
    std::vector<LabelFile> chosen;
    std::ranges::copy_if(files_, std::back_inserter(chosen), holds);
    return chosen;
  };
  std::vector<LabelFile> chosen = files_where([](const LabelFile& found) {
    return found.role == LabelRole::coco && mentions(base_name(found.file.path), {"instances"});
  });
  for (const LabelRole role : {LabelRole::coco, LabelRole::table}) {
    if (chosen.empty())
      chosen = files_where([&](const LabelFile& found) { return found.role == role; });
  }
  std::set<SplitKind> wanted;
  std::set<SplitKind> covered;
  for (const Subfolder& split : splits) wanted.insert(split.split);
  std::vector<std::string> options;
  std::vector<Entry> tables;
  for (const LabelFile& found : chosen) {
    if (!found.file.range.is_loose() || !covered.insert(found.split).second) return std::nullopt;
    options.push_back((found.role == LabelRole::coco ? "--coco " : "--table ") + typed(found));
    tables.push_back(found.file);
  }
  if (wanted.size() > 1 ? covered != wanted : chosen.size() != 1) return std::nullopt;
  if (chosen[0].role == LabelRole::coco)
    return Suggestion{joined(options, " "), "this file looks like COCO annotations"};

  const std::optional<TableMatch> match = try_tables(tables);
  if (!match)
    return Suggestion{joined(options, " "), "this file may be a table of labels or captions"};
  if (!match->fits) return std::nullopt;
  std::string reason = "the rows of this table match the samples";
  if (match->repeats_rows) {
    options.emplace_back("--repeated-rows all");
    reason += ", and some samples have several rows";
  }
  if (!match->split_column.empty() && splits.empty() && !given.is_split_named &&
      !given.splits_from_dirs && !given.draws_val) {
    options.push_back("--split-column " + shell_word(match->split_column));
    reason += ". This column contains the splits";
  }
  return Suggestion{joined(options, " "), reason};
}

std::optional<Suggestion> LabelFiles::suggest_classes(
    const std::vector<std::string>& folders) const {
  const auto found = std::ranges::find(files_, LabelRole::classes, &LabelFile::role);
  if (std::ranges::count(files_, LabelRole::classes, &LabelFile::role) != 1 ||
      !found->file.range.is_loose()) {
    return std::nullopt;
  }
  try {
    FindingLog ignored;
    ClassList classes(
        table::read_class_entries(context_.sources[found->file.source].locate(found->file.path),
                                  {context_.job, context_.scratch, ignored, {}}));
    const auto is_listed = [&](const std::string& name) { return classes.find(name).has_value(); };
    if (!std::ranges::all_of(folders, is_listed)) return std::nullopt;
  } catch (const Error&) {
    context_.job.checkpoint();  // a cancellation is not the list's fault
    return std::nullopt;
  }
  return Suggestion{"--classes " + typed(*found), "this file looks like a list of classes"};
}

/// Reads the list, so as not to advise an option that would misread it.
std::string LabelFiles::split_list_advice() const {
  const std::string each_list = "pass --split-list NAME=LIST for each split";
  const std::optional<TableMatch> match = try_table(split_list_->file);
  if (!match || !match->names_any) {
    return "If it lists folders, pack each split separately, with --split NAME and one --include "
           "for each of its folders. Otherwise, make one list of file names for each split. Then " +
           each_list;
  }
  if (!match->split_column.empty())
    return "To use it, pass --table LIST --split-column " + shell_word(match->split_column);
  if (match->has_several_columns && names_a_division(split_list_->file)) {
    return "To use it, pass --table LIST --split-column COLUMN, where COLUMN is the name or number "
           "of the column with the splits. If there is no such column, " +
           each_list;
  }
  return "To use such lists, " + each_list;
}

/// `count` is the number of unused files with the same role as `first`.
std::string LabelFiles::unused_file_message(const LabelFile& first, std::ptrdiff_t count) const {
  const bool is_class_file = first.role == LabelRole::classes;
  std::string text = fmt::format("this file seems to contain {}, but it is not used",
                                 is_class_file ? "class names" : "labels");
  if (count > 1) text += ". Other files like it are not used either";
  if (count > 2 && !is_class_file) {
    text +=
        ". If there is one label file per sample, give each the base name of its sample and pass "
        "both folders as sources";
  }
  // In the order of LabelRole.
  constexpr std::array options{"--classes", "--coco", "--table", "--table"};
  const bool needs_csv = first.role == LabelRole::other;
  const bool is_loose = first.file.range.is_loose();
  return fmt::format(
      "{}. To use this file, {}{}pass {} {}. To ignore it, leave it out with --exclude", text,
      is_loose ? "" : "extract it and ",
      needs_csv ? "convert it to CSV with one row per file, then " : "",
      options.at(static_cast<std::size_t>(first.role)),
      is_loose && !needs_csv ? typed(first) : "FILE");
}

void LabelFiles::warn(const LayoutOptions& given, FindingLog& findings) const {
  const auto place = [&](const LabelFile& found) {
    return Location{.path = context_.sources[found.file.source].locate(found.file.path)};
  };
  if (split_list_) {
    findings.add(Severity::warning, "split_list", place(*split_list_),
                 fmt::format("this file seems to list which samples are held out, but all samples "
                             "go to the split {}. {}",
                             given.split, split_list_advice()));
  }
  for (const LabelRole role :
       {LabelRole::coco, LabelRole::table, LabelRole::classes, LabelRole::other}) {
    const auto is_unreported = [&](const LabelFile& found) {
      return found.role == role && (!split_list_ || found.split == SplitKind::none);
    };
    const auto first = std::ranges::find_if(files_, is_unreported);
    if (first == files_.end()) continue;
    // A job that has a table has chosen among the annotations.
    findings.add(given.has_tables ? Severity::note : Severity::warning, "unused_labels",
                 place(*first),
                 unused_file_message(*first, std::ranges::count_if(files_, is_unreported)));
  }
}

}  // namespace shard
