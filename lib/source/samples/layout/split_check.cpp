// Collects the names that look like splits, and writes the `held_out_folder` warning.
#include "source/samples/layout/split_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/wording.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_patterns = 64;
constexpr std::size_t max_sample_kinds = 64;

/// Cheaper than finding the words.
bool may_mention_split(std::string_view name) {
  return mentions(name, {"train", "val", "test", "dev"});
}

/// A glob for stems like this: `ADE_val_*` for `ADE_val_17_b`, and `*_test.*` for `01_test`. Empty
/// if it has no number.
std::string name_pattern(std::string_view stem) {
  std::string pattern;
  for (const char c : stem) {
    if (!is_ascii_digit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('*')) {
      pattern += '*';
      if (may_mention_split(pattern)) return pattern;
    }
  }
  return pattern == stem ? "" : pattern + ".*";
}

/// The source's absolute path, without an archive's extension.
Path plain_path(const Source& source) {
  const Path path = (full_path(source.root()) / "").parent_path();
  return source.archive ? Path(archive_stem(path.native()).value_or(path.native())) : path;
}

/// The split in the source's name, or else in a folder above it: one that not all sources share, or
/// the one that `valid/images` and `val/000.tar` begin with.
SplitKind split_of_source(const Source& source, const Path& common) {
  const Path path = plain_path(source);
  const std::string name = path.filename();
  if (const SplitKind own = split_named_alone(name); own != SplitKind::none) return own;
  for (Path up = path.parent_path(); up != common && contains(common, up); up = up.parent_path()) {
    const SplitKind kind = split_named_alone(up.filename().native());
    if (kind != SplitKind::none) return kind;
  }
  const bool is_part = source.archive || is_media_tree(name) || is_annotation_tree(name);
  return is_part ? split_kind(path.parent_path().filename().native()) : SplitKind::none;
}

/// `extra` for `extra-000012.tar`, and empty for a name that is not numbered like a shard.
std::string shard_series(const Source& source) {
  const std::string name = plain_path(source).filename();
  const std::size_t end = name.find_last_not_of("0123456789");
  const bool is_numbered = end != std::string::npos && end + 1 < name.size();
  return source.archive && is_numbered && name[end] == '-' ? name.substr(0, end) : "";
}

/// Whether a folder or source beside `train` may be a split, whatever its words are.
bool may_name_split(std::string_view name) {
  return !words_of(name).empty() && split_mention(name).kind == SplitKind::none &&
         !is_annotation_tree(name);
}

Finding possible_merge(const Path& path, const Path& beside, const std::string& split,
                       std::string_view remedy) {
  return {.severity = Severity::warning,
          .code = "held_out_folder",
          .message = fmt::format(
              "this may be a separate split, but its samples go to the split {0} together with the "
              "samples of {1}. {2}. If they are one split, pass --split {0}",
              split, beside.native(), remedy),
          .where = {.path = path}};
}

}  // namespace

void SplitCheck::add(const Candidate& candidate, SampleMedia media) {
  folders_.add(candidate.stem, candidate.sample.first_file().source, media);
  note_file_name(base_name(candidate.stem),
                 media == SampleMedia::none ? candidate.sample.first_file().field : "");
  const std::uint32_t source = candidate.sample.first_file().source;
  const auto is_from_source = [&](const PlannedMember& member) {
    return member.is_generated() || member.source == source;
  };
  if (sources_.size() > 1 && std::ranges::all_of(candidate.sample.members, is_from_source))
    (media == SampleMedia::none ? with_other_samples_ : with_media_samples_).insert(source);
}

void SplitCheck::note_file_name(std::string_view name, const std::string& field) {
  if (kinds_.size() >= max_sample_kinds && !field.empty() && !kinds_.contains(field)) return;
  auto& [samples, patterns, plain_patterns, plain_samples] = kinds_[field];
  ++samples;
  if (patterns.size() == max_patterns || !may_mention_split(name)) return;
  const std::string pattern = name_pattern(name);
  if (pattern.empty()) {
    const std::string plain = std::string(name) + ".*";
    const SplitKind kind = samples <= max_patterns ? split_mention(name).kind : SplitKind::none;
    if (kind != SplitKind::none) plain_patterns.emplace(plain, kind);
    plain_samples += plain_patterns.count(plain);
    return;
  }
  if (patterns.contains(pattern)) return;
  if (const SplitKind kind = split_mention(pattern).kind; kind != SplitKind::none)
    patterns.emplace(pattern, kind);
}

SplitCheck::SplitSigns SplitCheck::source_signs() const {
  Path common = plain_path(sources_[0]).parent_path();
  for (const Source& source : sources_) {
    while (!contains(common, plain_path(source))) common = common.parent_path();
  }
  SplitSigns signs;
  for (const Source& source : sources_) {
    const SplitKind kind = split_of_source(source, common);
    if (kind == SplitKind::none) continue;
    std::string remedy = fmt::format(
        "{} --split {}",
        sources_.size() == 1 ? "To keep it as a separate split, pass"
                             : "Pack the sources of each split separately. For this one, pass",
        usual_split_name(kind));
    if (sources_.size() > 1 && !shard_series(source).empty())
      remedy += ". If the sources are shards, use `shardpack convert`";
    signs.push_back({kind, source.root(), std::move(remedy)});
  }
  return signs;
}

/// `extra.tar` beside `train.tar`, or `easy-000.tar` beside `hard-000.tar`. A source whose files
/// only join those of another is no split.
std::optional<Finding> SplitCheck::find_unknown_source(const std::string& split) const {
  const auto name_of = [&](std::uint32_t number) {
    return plain_path(sources_[number]).filename().native();
  };
  const auto series_of = [&](std::uint32_t number) { return shard_series(sources_[number]); };
  const std::set<std::uint32_t>& own =
      folders_.is_media() ? with_media_samples_ : with_other_samples_;
  auto first = std::ranges::find_if(own, [&](std::uint32_t number) {
    return split_named_alone(name_of(number)) == SplitKind::training;
  });
  const bool has_train = first != own.end();
  if (!has_train)
    first =
        std::ranges::find_if(own, [&](std::uint32_t number) { return !series_of(number).empty(); });
  if (first == own.end()) return std::nullopt;
  const std::string first_series = series_of(*first);
  const auto other = std::ranges::find_if(own, [&](std::uint32_t number) {
    const std::string series = series_of(number);
    return may_name_split(name_of(number)) &&
           (has_train || (!series.empty() && series != first_series));
  });
  if (other == own.end()) return std::nullopt;
  return possible_merge(sources_[*other].root(), sources_[*first].root(), split,
                        "To keep them apart, pack each split separately with --split NAME");
}

/// `noisy` beside `train`. With --labels dirs, the user has said that they are classes.
std::optional<Finding> SplitCheck::find_unknown_folder(const std::string& split) const {
  const std::vector<Subfolder> folders = folders_.data_folders(folders_.unwrapped());
  const auto name_of = [](const Subfolder& folder) { return base_name(folder.path); };
  const auto train = std::ranges::find_if(
      folders, [](std::string_view name) { return split_kind(name) == SplitKind::training; },
      name_of);
  const auto other = std::ranges::find_if(folders, may_name_split, name_of);
  if (train == folders.end() || other == folders.end() ||
      folders.size() > FolderTree::max_likely_splits) {
    return std::nullopt;
  }
  const auto locate = [&](const Subfolder& folder) {
    return sources_[folder.stats->source].locate(folder.path);
  };
  return possible_merge(locate(*other), locate(*train), split,
                        "To keep them apart, use the folder above them as the source. Then pass "
                        "--splits dirs if they are splits, or --labels dirs if they are classes");
}

/// The arguments that choose all samples of the split that `folder` belongs to.
std::string SplitCheck::own_job(const Subfolder& folder,
                                const std::vector<Subfolder>& splits) const {
  const Path path = folder.path;
  std::vector<std::string> parts(path.begin(), path.end());
  for (const Subfolder& other : splits) {
    const Path twin = other.path;
    if (twin.filename() != path.filename() ||
        std::distance(twin.begin(), twin.end()) != std::ssize(parts))
      continue;
    std::ranges::transform(
        parts, twin, parts.begin(),
        [](const std::string& own, const Path& part) { return own == part.native() ? own : "*"; });
  }
  const std::string pattern = joined(parts, "/");
  const Source& source = sources_[folder.stats->source];
  const Path located = source.locate(folder.path);
  return pattern != folder.path || source.archive || file_type(located) != FileType::folder
             ? "--include " + shell_word('/' + pattern)
             : shell_word(located.native()) + " as the source, and";
}

SplitCheck::SplitSigns SplitCheck::folder_signs(const Subfolder& parent,
                                                const std::string& remedy) const {
  const std::vector<Subfolder> splits = folders_.splits_below(parent);
  SplitSigns signs;
  for (const Subfolder& folder : splits) {
    if (std::ranges::count(signs, folder.split, &SplitSign::kind) > 0) continue;
    signs.push_back(
        {folder.split, sources_[folder.stats->source].locate(folder.path),
         !remedy.empty()
             ? remedy
             : fmt::format("Pack each split separately. For this one, use {} --split {}",
                           own_job(folder, splits), usual_split_name(folder.split))});
  }
  return signs;
}

/// Only the dataset's own kind of file counts: `test1.txt` beside images is a list, and no sample.
SplitCheck::SplitSigns SplitCheck::file_name_signs() const {
  SplitSigns signs;
  if (kinds_.empty()) return signs;
  const auto samples_of = [](const auto& kind) { return kind.second.samples; };
  const SampleKind& files =
      (folders_.is_media() ? kinds_.find("") : std::ranges::max_element(kinds_, {}, samples_of))
          ->second;
  // Among other words, `train.jpg` and `test.jpg` show a train and a test.
  const auto& patterns =
      2 * files.plain_samples > files.samples ? files.plain_patterns : files.patterns;
  for (const auto& [pattern, kind] : patterns) {
    const std::string rest = split_mention(pattern).rest;
    const auto is_twin = [&, own = kind](const auto& other) {
      return other.second != own && split_mention(other.first).rest == rest;
    };
    if (std::ranges::none_of(patterns, is_twin)) continue;
    signs.push_back(
        {kind, pattern,
         fmt::format("Pack each split separately. For this one, use --include {} --split {}",
                     shell_word(pattern), usual_split_name(kind))});
  }
  return signs;
}

std::optional<Finding> SplitCheck::find_merge(const SplitSigns& signs, const std::string& split,
                                              bool is_split_named) {
  const SplitKind target = split_mention(split).kind;
  auto held_out = std::ranges::find_if(signs, [&](const SplitSign& sign) {
    return sign.kind > SplitKind::training && sign.kind != target;
  });
  if (held_out == signs.end()) held_out = std::ranges::find(signs, target, &SplitSign::kind);
  if (held_out == signs.end() || held_out->kind == SplitKind::training) return std::nullopt;
  const auto other = std::ranges::find_if(
      signs, [&](const SplitSign& sign) { return sign.kind != held_out->kind; });
  if (other == signs.end() && (is_split_named || held_out->kind == target)) return std::nullopt;
  return Finding{
      .severity = Severity::warning,
      .code = "held_out_folder",
      .message = fmt::format(
          "this name looks like a validation or test split, but its samples go to the split {}{}. "
          "{}{}",
          split, other == signs.end() ? "" : " together with the samples of " + other->name,
          held_out->remedy,
          other == signs.end() ? ". If the current split is intended, pass --split " + split : ""),
      .where = {.path = held_out->name}};
}

bool SplitCheck::needs_several_jobs(const LayoutOptions& given) const {
  if (given.splits_from_column || !folders_.splits_below(folders_.top()).empty()) return false;
  return find_merge(source_signs(), given.split, true) ||
         find_merge(file_name_signs(), given.split, true);
}

SplitKind SplitCheck::unnamed_split(const LayoutOptions& given) const {
  if (given.is_split_named || given.splits_from_dirs || given.splits_from_column || given.draws_val)
    return SplitKind::none;
  const SplitSigns signs = source_signs();
  const bool are_alike =
      signs.size() == sources_.size() &&
      std::cmp_equal(std::ranges::count(signs, signs[0].kind, &SplitSign::kind), signs.size());
  return are_alike && signs[0].kind > SplitKind::training ? signs[0].kind : SplitKind::none;
}

/// --val leaves only the usual split names alone, and its choice of samples must never change.
std::optional<Finding> SplitCheck::find_drawn_folder() const {
  for (const Subfolder& folder : folders_.data_folders(folders_.top())) {
    if (folder.split <= SplitKind::training || is_held_out_split(folder.path)) continue;
    return Finding{
        .severity = Severity::warning,
        .code = "held_out_folder",
        .message =
            "this folder looks like a validation or test split, but --val takes samples from it "
            "too. Rename the folder to test, or leave it out with --exclude and pack it separately",
        .where = {.path = sources_[folder.stats->source].locate(folder.path)}};
  }
  return std::nullopt;
}

std::optional<Finding> SplitCheck::find_merge_in_folders(const LayoutOptions& given,
                                                         const std::string& remedy) const {
  for (const Subfolder& split : folders_.data_folders(folders_.top())) {
    // A folder that is named like a split is trusted to be that split, unless it is divided
    // further.
    const bool is_named = split_mention(split.path).kind != SplitKind::none;
    std::optional<Finding> merge = find_merge(folder_signs(split, remedy), split.path, is_named);
    if (!merge && !is_named) merge = find_merge(source_signs(), split.path, true);
    if (merge) return merge;
  }
  return given.draws_val ? find_drawn_folder() : std::nullopt;
}

std::optional<Finding> SplitCheck::find_merge_in_one_split(const LayoutOptions& given,
                                                           const std::string& remedy) const {
  SplitSigns signs = folder_signs(folders_.top(), remedy);
  // A source called `test` that holds `train` and `val` is no split itself.
  if (signs.empty() || sources_.size() > 1)
    std::ranges::move(source_signs(), std::back_inserter(signs));
  std::optional<Finding> merge = find_merge(signs, given.split, given.is_split_named);
  if (!merge && signs.empty()) merge = find_merge(file_name_signs(), given.split, true);
  if (merge || given.is_split_named) return merge;
  merge = find_unknown_source(given.split);
  return merge || given.labels_from_dirs ? merge : find_unknown_folder(given.split);
}

void SplitCheck::warn(const LayoutOptions& given, const std::string& remedy,
                      FindingLog& findings) const {
  if (given.splits_from_column) return;
  const std::optional<Finding> merge = given.splits_from_dirs
                                           ? find_merge_in_folders(given, remedy)
                                           : find_merge_in_one_split(given, remedy);
  if (merge) findings.add(*merge);
}

}  // namespace shard
