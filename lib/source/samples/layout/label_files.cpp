// Picks out files that describe other files, suggests their options, and warns if they go unused.
#include "source/samples/layout/label_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/wording.h"
#include "formats/common/text.h"
#include "source/samples/layout/container_files.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_label_files = 64;
constexpr auto table_fields = std::to_array<std::string_view>(
    {"csv", "tsv", "jsonl", "json", "parquet", "csv.gz", "jsonl.gz", "json.gz"});
constexpr auto other_label_fields =
    std::to_array<std::string_view>({"txt", "names", "yaml", "xml", "mat", "xlsx", "xls", "lst"});

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
  const std::string lower = ascii_lower(text);
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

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

/// Files that tools write beside a dataset, or that competitions ask for.
bool describes_no_samples(const GroupedFile& file) {
  return mentions(base_name(file.path), {"readme", "licen", "submission", "dataset-metadata",
                                         "dataset_info", "manifest.json"});
}

}  // namespace

void LabelFiles::add(const FileGroup& group, bool has_media) {
  for (const GroupedFile& file : group.files) {
    if (!is_one_of(file.field, table_fields) && !is_one_of(file.field, other_label_fields))
      continue;
    FieldFiles& files = by_field_[file.field];
    files.is_paired = files.is_paired || has_media;
    if (has_media) continue;
    // Past this many, the files of a field are samples or belong to one each.
    constexpr std::uint64_t max_examined = 100'000;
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

void LabelFiles::finish(const FolderTree& folders, const LayoutOptions& given,
                        bool has_unpaired_files) {
  const FolderStats& all = *folders.top().stats;
  for (const auto& [field, files] : by_field_) {
    if (!folders.is_media() && 2 * files.count > all.samples) continue;  // they are the samples
    for (const GroupedFile& file : files.named) files_.push_back(classify(file));
    // Text and YAML are mostly notes, and an unnamed Parquet file is reported as a shard.
    if (files.is_paired || has_unpaired_files ||
        is_one_of(field, std::array{"txt", "yaml", "parquet"})) {
      continue;
    }
    for (const GroupedFile& file : files.others) files_.push_back(classify(file));
  }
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
  for (const LabelFile& found : files_) {
    const auto is_other_split = [&](const LabelFile& other) {
      return other.split != SplitKind::none && other.split != found.split;
    };
    const bool is_held_out = found.split > SplitKind::training &&
                             (!given.is_split_named || std::ranges::any_of(files_, is_other_split));
    if (is_held_out || mentions(base_name(found.file.path), {"split", "partition"})) {
      split_list_ = found;
      return;
    }
  }
}

bool LabelFiles::has_tables() const {
  return std::ranges::any_of(
      files_, [](const LabelFile& found) { return found.role != LabelRole::classes; });
}

std::string LabelFiles::typed(const LabelFile& label_file) const {
  return shell_word(sources_[label_file.file.source].locate(label_file.file.path).native());
}

std::optional<Suggestion> LabelFiles::suggest_tables(const std::vector<Subfolder>& splits) const {
  const auto those = [&](auto holds) {
    std::vector<LabelFile> chosen;
    std::ranges::copy_if(files_, std::back_inserter(chosen), holds);
    return chosen;
  };
  std::vector<LabelFile> chosen = those([](const LabelFile& found) {
    return found.role == LabelRole::coco && mentions(base_name(found.file.path), {"instances"});
  });
  for (const LabelRole role : {LabelRole::coco, LabelRole::table}) {
    if (chosen.empty()) chosen = those([&](const LabelFile& found) { return found.role == role; });
  }
  std::set<SplitKind> wanted;
  std::set<SplitKind> covered;
  for (const Subfolder& split : splits) wanted.insert(split.split);
  std::vector<std::string> options;
  for (const LabelFile& found : chosen) {
    if (!found.file.range.is_loose() || !covered.insert(found.split).second) return std::nullopt;
    options.push_back((found.role == LabelRole::coco ? "--coco " : "--table ") + typed(found));
  }
  if (wanted.size() > 1 ? covered != wanted : chosen.size() != 1) return std::nullopt;
  return Suggestion{joined(options, " "), chosen[0].role == LabelRole::coco
                                              ? "it looks like a COCO file"
                                              : "it may be a table of labels or captions"};
}

std::optional<Suggestion> LabelFiles::suggest_classes() const {
  const auto found = std::ranges::find(files_, LabelRole::classes, &LabelFile::role);
  if (std::ranges::count(files_, LabelRole::classes, &LabelFile::role) != 1 ||
      !found->file.range.is_loose()) {
    return std::nullopt;
  }
  return Suggestion{"--classes " + typed(*found), "it looks like a list of classes"};
}

void LabelFiles::warn(const LayoutOptions& given, FindingLog& findings) const {
  const auto place = [&](const LabelFile& found) {
    return Location{.path = sources_[found.file.source].locate(found.file.path)};
  };
  if (split_list_) {
    findings.add(Severity::warning, "split_list", place(*split_list_),
                 fmt::format("it seems to say which samples are held out, yet all go to the split "
                             "{}; pack each split on its own with --table LIST --split NAME "
                             "--max-skipped 100%, or name a table's column of splits with "
                             "--split-column NAME. The list must name the files",
                             given.split));
  }
  for (const LabelRole role :
       {LabelRole::coco, LabelRole::table, LabelRole::classes, LabelRole::other}) {
    const auto first = std::ranges::find(files_, role, &LabelFile::role);
    if (first == files_.end()) continue;
    // In the order of LabelRole.
    constexpr std::array remedies{"pass it with --classes", "pass it with --coco",
                                  "pass it with --table",
                                  "pass it with --table, as CSV with a row for each file"};
    const auto count = std::ranges::count(files_, role, &LabelFile::role);
    // A job that has a table has chosen among the annotations.
    findings.add(given.has_tables ? Severity::note : Severity::warning, "unused_labels",
                 place(*first),
                 fmt::format("it seems to hold {}, and is not used{}; {}{}, or --exclude it",
                             role == LabelRole::classes ? "the names of classes" : "labels",
                             count > 1 ? ", nor are other files like it" : "",
                             first->file.range.is_loose() ? "" : "extract it and ",
                             remedies.at(static_cast<std::size_t>(role))));
  }
}

}  // namespace shard
