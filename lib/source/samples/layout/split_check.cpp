// Gathers the signs of splits, and words the `held_out_folder` warning.
#include "source/samples/layout/split_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/wording.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

constexpr std::size_t max_prefixes = 64;

/// The source's absolute path, without an archive's extension.
Path plain_path(const Source& source) {
  const Path path =
      (std::filesystem::absolute(source.root()).lexically_normal() / "").parent_path();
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
  return source.archive && is_numbered && (name[end] == '-' || name[end] == '_')
             ? name.substr(0, end)
             : "";
}

}  // namespace

void SplitCheck::add(const Candidate& candidate, SampleMedia media) {
  folders_.add(candidate.stem, candidate.sample.first_file().source, media);
  note_file_name(base_name(candidate.stem));
}

void SplitCheck::note_file_name(std::string_view name) {
  const auto digit = std::ranges::find_if(name, is_ascii_digit);
  const std::string_view prefix(name.begin(), digit);
  if (digit == name.end() || prefix == last_prefix_) return;
  last_prefix_ = prefix;
  // Cheaper than finding the words, and true of `train`, `val` and `test` in either case.
  const auto has = [&](const char* part) { return prefix.find(part) != std::string_view::npos; };
  if (std::ranges::none_of(std::array{"rain", "val", "Val", "est"}, has)) return;
  if (prefixes_.size() == max_prefixes || prefixes_.contains(prefix)) return;
  if (const SplitKind kind = split_mention(prefix).kind; kind != SplitKind::none)
    prefixes_.emplace(prefix, kind);
}

SplitCheck::SplitSigns SplitCheck::source_signs() const {
  Path common = plain_path(sources_[0]).parent_path();
  for (const Source& source : sources_) {
    while (!contains(common, plain_path(source))) common = common.parent_path();
  }
  const bool has_training_shards = std::ranges::any_of(sources_, [](const Source& source) {
    return split_kind(shard_series(source)) == SplitKind::training;
  });
  SplitSigns signs;
  for (const Source& source : sources_) {
    SplitKind kind = split_of_source(source, common);
    const std::string series = shard_series(source);
    const bool is_other_series = kind == SplitKind::none && has_training_shards && !series.empty();
    if (is_other_series) kind = SplitKind::test;
    if (kind == SplitKind::none) continue;
    std::string way_out =
        fmt::format("pack the sources of each split on their own, with --split {}",
                    is_other_series ? "NAME" : usual_split_name(kind));
    if (sources_.size() == 1) way_out = fmt::format("pass --split {}", usual_split_name(kind));
    if (sources_.size() > 1 && !series.empty())
      way_out += ", or if they are shards use `shardpack convert`";
    signs.push_back({kind, source.root(), std::move(way_out)});
  }
  return signs;
}

SplitCheck::SplitSigns SplitCheck::folder_signs(const Subfolder& parent,
                                                const std::string& remedy) const {
  SplitSigns signs;
  for (const Subfolder& folder : folders_.splits_below(parent)) {
    const Source& source = sources_[folder.stats->source];
    const std::string path = source.locate(folder.path);
    const std::string own_job = source.archive || file_type(path) != FileType::folder
                                    ? fmt::format("--include {}", shell_word('/' + folder.path))
                                    : fmt::format("{} as the source and", shell_word(path));
    signs.push_back({folder.split, path,
                     !remedy.empty() ? "try " + remedy
                                     : fmt::format("pack each split on its own: this one with {} "
                                                   "--split {}",
                                                   own_job, usual_split_name(folder.split))});
  }
  return signs;
}

SplitCheck::SplitSigns SplitCheck::file_name_signs() const {
  SplitSigns signs;
  for (const auto& [prefix, kind] : prefixes_) {
    const std::string rest = split_mention(prefix).rest;
    const auto is_twin = [&, own = kind](const auto& other) {
      return other.second != own && split_mention(other.first).rest == rest;
    };
    if (std::ranges::none_of(prefixes_, is_twin)) continue;
    signs.push_back(
        {kind, prefix + '*',
         fmt::format("pack each split on its own: this one with --include {} --split {}",
                     shell_word(prefix + '*'), usual_split_name(kind))});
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
      .message = fmt::format("its name says that it is held out, yet its samples go to the split "
                             "{}{}; {}{}",
                             split, other == signs.end() ? "" : " with those of " + other->name,
                             held_out->way_out,
                             other == signs.end() ? ", or if that is meant, --split " + split : ""),
      .where = {.path = held_out->name}};
}

bool SplitCheck::needs_several_jobs(const LayoutOptions& given) const {
  if (given.splits_from_column || !folders_.splits_below(folders_.top()).empty()) return false;
  return find_merge(source_signs(), given.split, true) ||
         find_merge(file_name_signs(), given.split, true);
}

void SplitCheck::warn(const LayoutOptions& given, const std::string& remedy,
                      FindingLog& findings) const {
  if (given.splits_from_column) return;
  std::optional<Finding> merge;
  if (given.splits_from_dirs) {
    for (const Subfolder& split : folders_.data_folders(folders_.top())) {
      // A folder that is named like a split is taken at its word, unless it is divided further.
      const bool is_named = split_mention(split.path).kind != SplitKind::none;
      if (!merge) merge = find_merge(folder_signs(split, remedy), split.path, is_named);
      if (!merge && !is_named) merge = find_merge(source_signs(), split.path, true);
    }
  } else {
    SplitSigns signs = folder_signs(folders_.top(), remedy);
    // A source called `test` that holds `train` and `val` is no split itself.
    if (signs.empty() || sources_.size() > 1)
      std::ranges::move(source_signs(), std::back_inserter(signs));
    merge = find_merge(signs, given.split, given.is_split_named);
    if (!merge && signs.empty()) merge = find_merge(file_name_signs(), given.split, true);
  }
  if (merge) findings.add(*merge);
}

}  // namespace shard
