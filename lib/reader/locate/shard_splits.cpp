// Finds the word that gives each shard's split, in the shard's name or in its folders.
#include "reader/locate/shard_splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "reader/locate/listed_splits.h"
#include "reader/locate/merged_folders.h"
#include "reader/locate/shard_names.h"
#include "reader/locate/split_clues.h"

namespace shard {
namespace {

/// `train` for YouTube-8M's `trainaB.tfrecord`, and the kinds of the two characters after it.
std::optional<std::pair<std::string, std::string>> word_and_code(const std::string& file) {
  constexpr std::size_t code_bytes = 2;
  const std::string stem = file.substr(0, file.find('.'));
  if (stem.size() <= code_bytes) return std::nullopt;
  const std::string word = stem.substr(0, stem.size() - code_bytes);
  if (!is_split_name(word)) return std::nullopt;
  std::string kinds;
  for (const char c : stem.substr(word.size()))
    kinds += is_ascii_digit(c) ? '0' : !is_ascii_alnum(c) ? '_' : c == ascii_lower(c) ? 'a' : 'A';
  return std::pair(word, kinds);
}

/// `19` for the words `val-in` of `val-in19.tar`. Digits after a split's own name only count.
std::string number_after(const std::string& words, const std::string& file) {
  const std::size_t at = file.find(words);
  const std::string last = words.substr(words.find_last_of(word_separators) + 1);
  if (at == std::string::npos || is_split_name(last)) return {};
  const std::string rest = file.substr(at + words.size());
  return rest.substr(0, rest.find_first_not_of("0123456789"));
}

/// The Hub names tables of text and Arrow files as it names Parquet.
Format format_for_naming(const ShardFile& shard, const std::string& file) {
  const Format format = format_by_name(file).value_or(
      shard.type.format == Format::lmdb ? Format::lmdb : Format::webdataset);
  return shard.is_table || format == Format::arrow ? Format::parquet : format;
}

std::string words_of_folder(const std::string& name) {
  return series_of(name, !is_split_name(name));
}

class SplitNamer {
 public:
  Findings run(std::span<ShardFile> shards) {
    for (const ShardFile& shard : shards) {
      if (!is_recorded(shard)) take_note_of(shard);
    }
    std::vector<const SplitClue*> clues;
    clues.reserve(shards.size());
    const std::vector<ListedSplit> lists = listed_splits(shards, findings_);
    for (std::size_t i = 0; i < shards.size(); ++i)
      clues.push_back(is_recorded(shards[i]) ? nullptr : &clue_of(shards[i], lists[i]));
    for (auto& [place, side_by_side] : clues_) resolve_clues(side_by_side, findings_);
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (clues[i] != nullptr) shards[i].named_split = clues[i]->split;
      const std::string meaning = meaning_of(shards[i], clues[i]);
      if (!meaning.empty()) meanings_[shards[i].split()].insert(meaning);
    }
    for (const auto& [folder, series] : series_within_) {
      if (series.size() > 1) meanings_[folder->split].insert(series.begin(), series.end());
    }
    report();
    report_merged_folders(shards, lists, findings_);
    return findings_.findings();
  }

 private:
  /// Adopted tars keep their recorded splits too, but their names help to judge new ones.
  static bool is_recorded(const ShardFile& shard) {
    return shard.recorded != nullptr && !shard.manifest->is_adopted &&
           is_valid_split(shard.recorded->split);
  }

  /// What the shard would be called if it were a split. Empty if its name does not suggest one.
  static std::string meaning_of(const ShardFile& shard, const SplitClue* clue) {
    if (clue != nullptr) {
      if (!clue->meaning.empty() || !clue->has_total) return clue->meaning;
      // A set named `-of-N` is complete, so even `2020` or `batch1` before it means something.
      const std::string prefix = ShardName(shard.name().filename().native()).prefix;
      return prefix.substr(0, prefix.find_last_not_of(word_separators) + 1);
    }
    // A dataset in a folder `val` or `ds-val` may have been packed without --split.
    const std::string folder = shard.path.parent_path().filename();
    const std::vector<ShardEntry>& all = shard.manifest->shards;
    const bool is_all_train =
        all.front().split == default_split && all.back().split == default_split;
    return is_all_train && split_mentioned_in(folder) > SplitKind::training ? folder
                                                                            : shard.split();
  }

  /// The folders that may name a shard's split, innermost first: all folders inside the input, and
  /// those above it up to the first whose name is more than a counter such as `part3`.
  static std::vector<Path> folders_around(const ShardFile& shard) {
    std::vector<Path> folders;
    bool is_within = !shard.input_folder.empty();
    for (Path folder = shard.name().parent_path(); folder.has_filename();
         folder = folder.parent_path()) {
      const std::string name = folder.filename();
      is_within = is_within && folder / "" != shard.input_folder / "";
      if (series_of(name, false).empty()) continue;
      folders.push_back(folder);
      if (!is_within && name.find('=') == std::string::npos) break;
    }
    return folders;
  }

  void take_note_of(const ShardFile& shard) {
    const Path parent = shard.name().parent_path();
    if (split_mentioned_in(shard.name().filename().native()) != SplitKind::none)
      with_known_names_.insert(parent);
    if (const auto coded = word_and_code(shard.name().filename()))
      code_kinds_[parent].insert(coded->second);
    const auto [around, is_new] = folders_around_.try_emplace(parent);
    if (!is_new) return;
    around->second = folders_around(shard);
    for (const Path& folder : around->second) {
      Subfolders& beside = subfolders_[folder.parent_path()];
      const std::string name = folder.filename();
      beside.names.insert(name);
      beside.by_kind[split_mentioned_in(name)].insert(words_of_folder(name));
      // `Split-train` beside `Split-eval` shows splits, whatever else is there.
      const std::size_t kinds = beside.by_kind.size() - beside.by_kind.count(SplitKind::none);
      beside.has_split = beside.has_split || is_split_name(name) || kinds > 1;
      beside.all_mention = beside.all_mention && split_mentioned_in(name) != SplitKind::none;
    }
  }

  SplitClue& add_clue(const Path& place, bool is_folder, const std::string& words, SplitClue clue) {
    return clues_[{place, is_folder}].try_emplace(words, std::move(clue)).first->second;
  }

  const SplitClue& add_exact_clue(const Path& place, bool is_folder, const std::string& split,
                                  const ShardFile& shard) {
    return add_clue(
        place, is_folder, split,
        {.kind = split_mentioned_in(split), .is_stated = true, .is_exact = true, .first = &shard});
  }

  /// The file name without its two-character counter. Codes that mix digits, lower case and upper
  /// case are counters, but those of `testEN` and `testDE` are not.
  std::string file_name_of(const ShardFile& shard) {
    constexpr std::size_t min_kinds = 3;
    std::string file = shard.name().filename();
    const auto coded = word_and_code(file);
    if (coded && code_kinds_[shard.name().parent_path()].size() >= min_kinds)
      file.erase(coded->first.size(), coded->second.size());
    return file;
  }

  /// A list comes first, then a hive partition, a split among the file names, and a folder.
  const SplitClue& clue_of(const ShardFile& shard, const ListedSplit& in_list) {
    if (!in_list.split.empty()) return add_exact_clue(in_list.list, false, in_list.split, shard);
    const Path parent = shard.name().parent_path();
    const std::vector<Path>& around = folders_around_.at(parent);
    for (const Path& folder : around) {
      if (!ascii_lower(folder.filename().native()).starts_with("split=")) continue;
      return add_exact_clue(folder.parent_path(), true, folder.filename().native().substr(6),
                            shard);
    }
    if (!shard.named_split.empty()) return add_exact_clue(parent, false, shard.named_split, shard);
    const std::string file = file_name_of(shard);
    const ShardName name(file);
    const std::string words = series_of(name.prefix, name.total.has_value());
    if (words.empty() || !with_known_names_.contains(parent)) {
      for (const Path& folder : around) {
        if (const SplitClue* clue = clue_of_folder(folder, shard)) return *clue;
      }
    }
    if (const Path* folder = folder_with_rival(parent, split_mentioned_in(file))) {
      if (const SplitClue* clue = clue_of_folder(*folder, shard)) {
        series_within_[clue].insert(ascii_lower(words));
        return *clue;
      }
    }
    const Format format = format_for_naming(shard, file);
    const bool is_hub_name = format == Format::parquet && name.total && parent.filename() == "data";
    const std::string number = number_after(words, file);
    SplitClue& clue = add_clue(
        parent, false, words,
        {.kind = split_mentioned_in(file),
         .is_stated = is_hub_name,
         .has_total = name.total.has_value(),
         .is_series = words.size() > 1 && (name.digits > 1 || format != Format::webdataset ||
                                           name.prefix.ends_with('-')),
         .first = &shard,
         .number = number});
    if (clue.number != number) clue.number.clear();
    return clue;
  }

  /// `eval` for `eval/eval-0.tar` or `eval/test-0.tar` beside `test/`. The files of one folder
  /// cannot show that there are two splits of their kind.
  [[nodiscard]] const Path* folder_with_rival(const Path& parent, SplitKind kind) const {
    if (kind == SplitKind::none) return nullptr;
    for (const Path& folder : folders_around_.at(parent)) {
      if (split_mentioned_in(folder.filename().native()) == kind &&
          subfolders_.at(folder.parent_path()).by_kind.at(kind).size() > 1)
        return &folder;
    }
    return nullptr;
  }

  /// `test_tube` is a split only among others that are, and any word is one beside `train`.
  const SplitClue* clue_of_folder(const Path& folder, const ShardFile& shard) {
    const Subfolders& beside = subfolders_.at(folder.parent_path());
    const bool is_input = !shard.input_folder.empty() &&
                          (shard.input_folder / "").native().starts_with((folder / "").native());
    const bool is_below_input = !shard.input_folder.empty() && !is_input;
    if (!beside.has_split && !(beside.all_mention && (beside.names.size() > 1 || is_below_input)))
      return nullptr;
    const std::string name = folder.filename();
    const bool is_parquet = format_for_naming(shard, shard.path.filename()) == Format::parquet;
    return &add_clue(folder.parent_path(), true, words_of_folder(name),
                     {.kind = split_mentioned_in(name),
                      .is_stated = is_parquet && !is_input,
                      .is_series = true,
                      .may_split = !is_input,
                      .first = &shard});
  }

  void report() {
    std::vector<std::string> unusual;
    for (const auto& [place, clues] : clues_) {
      for (const auto& [words, clue] : clues) {
        if (!is_one_of(clue.split, std::array{"train", "val", "test"}))
          unusual.push_back(clue.split);
      }
    }
    std::ranges::sort(unusual);
    unusual.erase(std::ranges::unique(unusual).begin(), unusual.end());
    if (!unusual.empty()) {
      findings_.add(Severity::note, "named_splits", {},
                    fmt::format("these shard or folder names were used as splits: {}. To put all "
                                "samples in one split, run `shardpack convert --split NAME`",
                                listed(unusual)));
    }
    for (const auto& [split, meanings] : meanings_) {
      if (meanings.size() < 2) continue;
      findings_.add(
          Severity::warning, "merged_splits", {},
          fmt::format("the shards named {} were all merged into the split {}. If they are "
                      "different splits, convert each one separately with --split NAME. If they "
                      "are one split, convert only these shards with --split {}",
                      listed({meanings.begin(), meanings.end()}), split, split));
    }
  }

  struct Subfolders {
    std::set<std::string> names;
    std::map<SplitKind, std::set<std::string>> by_kind;  ///< Their words.
    bool has_split = false;
    bool all_mention = true;
  };

  FindingLog findings_;
  std::set<Path> with_known_names_;
  std::map<Path, std::vector<Path>> folders_around_;
  std::map<Path, std::set<std::string>> code_kinds_;
  std::map<Path, Subfolders> subfolders_;
  /// By folder, and by whether they are its subfolders or its files.
  std::map<std::pair<Path, bool>, SplitClues> clues_;
  /// The words of the files whose folder named their split instead.
  std::map<const SplitClue*, std::set<std::string>> series_within_;
  std::map<std::string, std::set<std::string>> meanings_;  ///< By split.
};

}  // namespace

Findings name_splits(std::span<ShardFile> shards) {
  // While the splits are named, each LMDB folder stands in for its data.mdb.
  std::vector<std::pair<ShardFile*, ShardFile>> databases;
  for (ShardFile& shard : shards) {
    if (shard.path.filename() != "data.mdb") continue;
    databases.emplace_back(&shard, shard);
    if (shard.path.parent_path() / "" == shard.input_folder / "") shard.input_folder.clear();
    shard.path = naming_path(shard.path);
    shard.type = {Format::lmdb};
  }
  Findings findings = SplitNamer().run(shards);
  for (auto& [shard, original] : databases) {
    original.named_split = shard->named_split;
    *shard = std::move(original);
  }
  return findings;
}

std::optional<Finding> split_in_key(const ShardFile& shard, std::string_view key) {
  for (std::size_t at = 0, end = 0; (end = key.find('/', at)) != std::string::npos; at = end + 1) {
    const std::string_view folder = key.substr(at, end - at);
    const SplitKind kind = split_kind(folder);
    if (kind == SplitKind::none) continue;
    if (kind == SplitKind::training || shard.split() != default_split) break;
    return Finding{
        Severity::warning, "merged_splits",
        fmt::format("the samples in the folder {} inside this shard went to the split train. To "
                    "use such folders as splits, run `shardpack pack --splits dirs`. To put all "
                    "samples in one split, run `shardpack convert --split NAME`",
                    folder),
        shard.at({}, key)};
  }
  return std::nullopt;
}

}  // namespace shard
