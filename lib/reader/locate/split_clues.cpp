// Decides which words are splits, by comparing each with those beside it.
#include "reader/locate/split_clues.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "formats/common/text.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

/// `test_matched` for `mnli-test_matched`.
std::string from_split_word(std::string_view words) {
  for (std::size_t at = 0, end = 0; at < words.size(); at = end + 1) {
    end = std::min(words.find_first_of(word_separators, at), words.size());
    if (is_split_name(words.substr(at, end - at))) return ascii_lower(words.substr(at));
  }
  return {};
}

/// Whether a split's name is part of a word, as in `testset` and `myVal`.
bool hints_at_split(std::string_view words) {
  const std::string lower = ascii_lower(words);
  return std::ranges::any_of(std::array{"train", "val", "test"}, [&](const char* word) {
    return lower.find(word) != std::string::npos;
  });
}

/// The length of the words with which all clues begin, such as the name of the dataset.
std::size_t shared_words(const SplitClues& clues) {
  const auto first = clues.upper_bound("");
  if (first == clues.end() || first == std::prev(clues.end()) || first->second.is_exact) return 0;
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

/// The split of a clue with a known word. `alike` has the meanings of the neighbouring clues of the
/// same kind.
std::string split_among(const SplitClue& clue, const std::set<std::string>& alike) {
  const std::string usual(usual_split_name(clue.kind));
  const bool is_usual = clue.meaning == "validation" && !alike.contains(usual);
  // `train-cats` and `train-dogs` may well be parts of one split.
  const bool is_own_split =
      clue.may_split && (clue.kind != SplitKind::training || clue.is_stated || clue.has_total ||
                         (clue.is_series && alike.contains(usual)));
  return alike.size() > 1 && is_own_split && !is_usual ? as_split_name(clue.meaning) : usual;
}

/// Maps known words to `train`, `val` or `test`, unless one folder has several words of one kind.
void name_known_words(SplitClues& clues, FindingLog& findings) {
  const std::size_t shared = shared_words(clues);
  const auto own_words = [&](const std::string& words) {
    return ascii_lower(words.substr(std::min(shared, words.size())));
  };
  // Where any word is a split, `auxiliary_train` is one.
  const auto is_qualified = [&](const std::string& words, const SplitClue& clue) {
    const std::string own = own_words(words);
    return clue.is_stated && (clue.is_exact || clues.size() > 1) && !from_split_word(own).empty() &&
           from_split_word(own) != own;
  };
  std::map<SplitKind, std::set<std::string>> variants;
  std::multiset<std::string> meanings;
  for (auto& [words, clue] : clues) {
    if (clue.kind == SplitKind::none || is_qualified(words, clue)) continue;
    clue.meaning = from_split_word(words + clue.number);
    if (clue.meaning.empty()) clue.meaning = usual_split_name(clue.kind);
    variants[clue.kind].insert(clue.meaning);
    meanings.insert(clue.meaning);
  }
  for (auto& [words, clue] : clues) {
    if (clue.kind == SplitKind::none) continue;
    if (is_qualified(words, clue)) {
      clue.meaning = own_words(words);
      clue.split = as_split_name(clue.meaning);
      continue;
    }
    const std::string_view usual = usual_split_name(clue.kind);
    clue.split = split_among(clue, variants[clue.kind]);
    const std::string own = own_words(words);
    if (clue.split == usual && !own.empty() && !is_split_name(own) &&
        (clue.is_stated || clues.size() > 1)) {
      findings.add(Severity::note, "named_splits", {.path = clue.first->name()},
                   fmt::format("'{}' was taken as the split {}. To make it a separate split, "
                               "convert these shards with --split NAME",
                               own + clue.number, usual));
    }
    if (meanings.count(clue.meaning) > 1) clue.meaning = words;  // `seen_test` and `unseen_test`
  }
}

/// Another word is a split if a convention says so, or if it stands where `train` does in other
/// names. Otherwise it is the name of the dataset.
void name_other_words(SplitClues& clues, FindingLog& findings) {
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
        (file.ends_with(".parquet") || clue.first->is_table ||
         (file.find(".tfrecord-") != std::string::npos && own.find('-') != std::string::npos));
    if (is_conventional || (has_known && !has_train)) {
      findings.add(
          Severity::warning, "assumed_split", {.path = clue.first->name()},
          fmt::format(
              "'{}' could be the name of a split or of the dataset, so its shards went to the "
              "split train. To choose the split, convert these shards with --split NAME",
              own));
    }
  }
}

}  // namespace

void resolve_clues(SplitClues& clues, FindingLog& findings) {
  name_known_words(clues, findings);
  name_other_words(clues, findings);
}

}  // namespace shard
