// Recognises split names in folder and file names.
#include "dataset/split_names.h"

#include <algorithm>
#include <array>

#include "formats/common/text.h"

namespace shard {
namespace {

/// `val` for `Val2017`. Other endings stay, since `test_tube` and `train_station` are classes.
std::string split_word(std::string_view name) {
  const auto is_numbering = [](char c) { return is_ascii_digit(c) || c == '_' || c == '-'; };
  while (!name.empty() && is_numbering(name.back())) name.remove_suffix(1);
  return ascii_lower(name);
}

}  // namespace

[[gnu::flatten]] SplitKind split_kind(std::string_view name) {
  const std::string word = split_word(name);
  if (is_one_of(word, std::array{"train", "training"})) return SplitKind::training;
  if (is_one_of(word, std::array{"val", "valid", "validate", "validation", "dev"}))
    return SplitKind::validation;
  return is_one_of(word, std::array{"test", "testing", "eval", "evaluation"}) ? SplitKind::test
                                                                              : SplitKind::none;
}

SplitKind split_mentioned_in(std::string_view text) {
  SplitKind last = SplitKind::none;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of("/_-. "));
    if (const SplitKind kind = split_kind(word); kind != SplitKind::none) last = kind;
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return last;
}

bool is_valid_split(std::string_view name) {
  constexpr std::size_t max_split_bytes = 64;
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= max_split_bytes && is_ascii_alnum(name[0]) &&
         std::ranges::all_of(name, fits);
}

std::string_view usual_split_name(SplitKind kind) {
  if (kind == SplitKind::validation) return held_out_split;
  return kind == SplitKind::test ? "test" : default_split;
}

bool is_held_out_split(std::string_view name) { return split_kind(name) > SplitKind::training; }

bool is_split_name(std::string_view name) { return split_kind(name) != SplitKind::none; }

}  // namespace shard
