// Finds the word that tells each shard's split, by comparing the names that lie side by side.
#include "reader/locate/shard_splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "reader/locate/merged_folders.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

constexpr std::string_view word_separators = "-_. ";

/// A series of shards, or a folder of them, that may be a split.
struct SplitClue {
  SplitKind kind = SplitKind::none;
  bool is_stated = false;  ///< By a convention in which any word is a split.
  bool has_total = false;  ///< Its shards are named `-of-N`.
  bool is_series = false;  ///< It is more than the name of one archive.
  bool may_split = true;   ///< False for a folder that the user named as an input of its own.
  const ShardFile* first = nullptr;
  std::string split;
  std::string meaning;  ///< Clues that differ in this are not merged in silence.
};

/// The clues that lie side by side in one folder, by their words.
using SplitClues = std::map<std::string, SplitClue>;

/// `test_matched` for `mnli-test_matched`.
std::string from_split_word(std::string_view words) {
  for (std::size_t at = 0, end = 0; at < words.size(); at = end + 1) {
    end = std::min(words.find_first_of(word_separators, at), words.size());
    if (is_split_name(words.substr(at, end - at))) return ascii_lower(words.substr(at));
  }
  return {};
}

/// As `testset` and `myVal` do.
bool hints_at_split(std::string_view words) {
  const std::string lower = ascii_lower(words);
  return std::ranges::any_of(std::array{"train", "val", "test"}, [&](const char* word) {
    return lower.find(word) != std::string::npos;
  });
}

/// The length of the words with which all clues begin, such as the name of the dataset.
std::size_t shared_words(const SplitClues& clues) {
  const auto first = clues.upper_bound("");
  if (first == clues.end() || first == std::prev(clues.end())) return 0;
  std::string shared = first->first + '-';
  for (auto clue = first; clue != clues.end(); ++clue) {
    const std::string words = clue->first + '-';
    const auto is_alike = [](char a, char b) {
      return a == b || (!is_ascii_alnum(a) && !is_ascii_alnum(b) && is_ascii(a) && is_ascii(b));
    };
    shared.erase(std::ranges::mismatch(shared, words, is_alike).in1, shared.end());
  }
  return shared.find_last_of(word_separators) + 1;
}

class SplitNamer {
 public:
  Findings run(std::span<ShardFile> shards) {
    for (const ShardFile& shard : shards) {
      if (!is_recorded(shard)) take_note_of(shard);
    }
    std::vector<const SplitClue*> clues;
    for (const ShardFile& shard : shards)
      clues.push_back(is_recorded(shard) ? nullptr : &clue_of(shard));
    for (auto& [place, side_by_side] : clues_) {
      name_known_words(side_by_side);
      name_other_words(side_by_side);
    }
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (clues[i] != nullptr) shards[i].named_split = clues[i]->split;
      const std::string meaning = meaning_of(shards[i], clues[i]);
      if (!meaning.empty()) meanings_[shards[i].split()].insert(meaning);
    }
    report();
    report_merged_folders(shards, findings_);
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

  /// The folders that may name a shard's split, from the inside: all that are within the input, and
  /// beyond it up to the first that does more than count.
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
    const auto [around, is_new] = folders_around_.try_emplace(parent);
    if (!is_new) return;
    around->second = folders_around(shard);
    for (const Path& folder : around->second) {
      Subfolders& beside = subfolders_[folder.parent_path()];
      const std::string name = folder.filename();
      beside.names.insert(name);
      beside.has_split = beside.has_split || is_split_name(name);
      beside.all_mention = beside.all_mention && split_mentioned_in(name) != SplitKind::none;
    }
  }

  SplitClue& add_clue(const Path& place, bool is_folder, const std::string& words, SplitClue clue) {
    return clues_[{place, is_folder}].try_emplace(words, std::move(clue)).first->second;
  }

  /// A hive partition comes first, then a split among the file names, and then a folder.
  const SplitClue& clue_of(const ShardFile& shard) {
    const Path parent = shard.name().parent_path();
    const std::vector<Path>& around = folders_around_.at(parent);
    for (const Path& folder : around) {
      if (!ascii_lower(folder.filename().native()).starts_with("split=")) continue;
      const std::string value = folder.filename().native().substr(6);
      return add_clue(folder.parent_path(), true, value,
                      {.kind = split_mentioned_in(value), .is_stated = true, .first = &shard});
    }
    const std::string file = shard.name().filename();
    const ShardName name(file);
    const bool is_stated = !shard.named_split.empty();
    const std::string words =
        is_stated ? shard.named_split : series_of(name.prefix, name.total.has_value());
    if (!is_stated && (words.empty() || !with_known_names_.contains(parent))) {
      for (const Path& folder : around) {
        if (const SplitClue* clue = clue_of_folder(folder, shard)) return *clue;
      }
    }
    const Format format = format_by_name(file).value_or(Format::webdataset);
    const bool is_hub_name = format == Format::parquet && name.total && parent.filename() == "data";
    return add_clue(
        parent, false, words,
        {.kind = split_mentioned_in(is_stated ? words : file),
         .is_stated = is_stated || is_hub_name,
         .has_total = name.total.has_value(),
         .is_series = words.size() > 1 && (name.digits > 1 || format != Format::webdataset ||
                                           name.prefix.ends_with('-')),
         .first = &shard});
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
    const bool is_parquet = format_by_name(shard.path.filename().native()) == Format::parquet;
    return &add_clue(folder.parent_path(), true, series_of(name, !is_split_name(name)),
                     {.kind = split_mentioned_in(name),
                      .is_stated = is_parquet && !is_input,
                      .is_series = true,
                      .may_split = !is_input,
                      .first = &shard});
  }

  /// `train`, `val` or `test`, unless several words of one kind lie side by side.
  static void name_known_words(SplitClues& clues) {
    std::map<SplitKind, std::set<std::string>> variants;
    std::multiset<std::string> meanings;
    for (auto& [words, clue] : clues) {
      if (clue.kind == SplitKind::none) continue;
      clue.meaning = from_split_word(words);
      if (clue.meaning.empty()) clue.meaning = usual_split_name(clue.kind);
      variants[clue.kind].insert(clue.meaning);
      meanings.insert(clue.meaning);
    }
    for (auto& [words, clue] : clues) {
      if (clue.kind == SplitKind::none) continue;
      const std::set<std::string>& alike = variants[clue.kind];
      const std::string usual(usual_split_name(clue.kind));
      const bool is_usual = clue.meaning == "validation" && !alike.contains(usual);
      // `train-cats` and `train-dogs` may well be parts of one split.
      const bool is_own_split =
          clue.may_split && (clue.kind != SplitKind::training || clue.is_stated || clue.has_total ||
                             (clue.is_series && alike.contains(usual)));
      clue.split =
          alike.size() > 1 && is_own_split && !is_usual ? as_split_name(clue.meaning) : usual;
      if (meanings.count(clue.meaning) > 1) {
        clue.meaning = words;  // `seen_test` and `unseen_test`
      } else if (is_usual || (alike.size() == 1 && is_split_name(clue.meaning))) {
        clue.meaning = usual;
      }
    }
  }

  /// Another word is a split if a convention says so, or if it stands where `train` does in other
  /// names. Otherwise it is the name of the dataset.
  void name_other_words(SplitClues& clues) {
    const std::size_t shared = shared_words(clues);
    const auto own_words = [&](const std::string& words) {
      return words.substr(std::min(shared, words.size()));
    };
    const bool has_train = std::ranges::any_of(clues, [&](const auto& other) {
      const std::string own = own_words(other.first);
      return other.second.kind == SplitKind::training && from_split_word(own).size() == own.size();
    });
    const bool has_known = std::ranges::any_of(
        clues, [](const auto& other) { return other.second.kind != SplitKind::none; });
    for (auto& [words, clue] : clues) {
      if (clue.kind != SplitKind::none) continue;
      const std::string own = own_words(words);
      clue.split = default_split;
      if (own.empty()) continue;
      if (clue.may_split && (clue.is_stated || has_train || (clue.has_total && clues.size() > 1))) {
        clue.split = as_split_name(own);
        clue.meaning = own;
        continue;
      }
      if (clue.is_series || has_known || hints_at_split(own)) clue.meaning = own;
      const std::string file = clue.first->name().filename();
      const bool is_conventional =
          clue.has_total &&
          (file.ends_with(".parquet") ||
           (file.find(".tfrecord-") != std::string::npos && own.find('-') != std::string::npos));
      if (is_conventional || (has_known && !has_train)) {
        findings_.add(Severity::warning, "assumed_split", {.path = clue.first->name()},
                      fmt::format("'{}' may name a split or the dataset, and was taken as train; "
                                  "convert these shards with --split NAME to say which",
                                  own));
      }
    }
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
                    fmt::format("the names of shards or folders were taken as splits: {}; "
                                "`shardpack convert --split NAME` makes one split of all",
                                listed(unusual)));
    }
    for (const auto& [split, meanings] : meanings_) {
      if (meanings.size() < 2) continue;
      findings_.add(
          Severity::warning, "merged_splits", {},
          fmt::format("shards named {} all went to the split {}; if they are distinct "
                      "splits, convert each by itself with --split NAME, and if not, convert just "
                      "these with --split {}",
                      listed({meanings.begin(), meanings.end()}), split, split));
    }
  }

  struct Subfolders {
    std::set<std::string> names;
    bool has_split = false;
    bool all_mention = true;
  };

  FindingLog findings_;
  std::set<Path> with_known_names_;
  std::map<Path, std::vector<Path>> folders_around_;
  std::map<Path, Subfolders> subfolders_;
  /// By folder, and by whether they are its subfolders or its files.
  std::map<std::pair<Path, bool>, SplitClues> clues_;
  std::map<std::string, std::set<std::string>> meanings_;  ///< By split.
};

}  // namespace

Findings name_splits(std::span<ShardFile> shards) { return SplitNamer().run(shards); }

std::optional<Finding> split_in_key(const ShardFile& shard, std::string_view key) {
  for (std::size_t at = 0, end = 0; (end = key.find('/', at)) != std::string::npos; at = end + 1) {
    const std::string_view folder = key.substr(at, end - at);
    const SplitKind kind = split_kind(folder);
    if (kind == SplitKind::none) continue;
    if (kind == SplitKind::training || shard.split() != default_split) break;
    return Finding{
        Severity::warning, "merged_splits",
        fmt::format("the samples in the folder {} of this shard went to the split train; "
                    "`shardpack pack --splits dirs` follows such folders, and `shardpack "
                    "convert --split NAME` makes one split",
                    folder),
        shard.at({}, key)};
  }
  return std::nullopt;
}

}  // namespace shard
