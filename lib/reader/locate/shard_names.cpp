// Splits shard names into series, number and total.
#include "reader/locate/shard_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/shard/format_traits.h"
#include "io/file.h"

namespace shard {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

constexpr auto shard_extensions = std::to_array<std::string_view>(
    {"tar",   "tgz",    "tzst",    "txz",    "tbz",     "tbz2", "tfrecord", "tfrecords",
     "tfrec", "record", "records", "mds",    "parquet", "gz",   "zst",      "zstd",
     "xz",    "bz2",    "br",      "snappy", "mdb",     "lmdb"});
/// These are also ordinary words, so they count only as extensions.
constexpr auto word_extensions =
    std::to_array<std::string_view>({"arrow", "arrows", "feather", "rec"});

/// Words that name a piece of any dataset.
constexpr auto counting_words = std::to_array<std::string_view>(
    {"", "shard", "shards", "part", "parts", "data", "dataset", "chunk", "batch", "file", "group",
     "rank", "worker", "node", "out", "output", "tars", "wds", "webdataset"});

std::string_view without_final_digits(std::string_view text) {
  return text.substr(0, text.find_last_not_of(decimal_digits) + 1);
}

bool has_shard_extension(std::string_view name) {
  const std::string extension = ascii_lower(extension_of(name));
  return extension.size() < name.size() &&
         (is_one_of(extension, shard_extensions) || is_one_of(extension, word_extensions));
}

bool is_hash(std::string_view word) {
  return word.size() >= 8 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         std::ranges::any_of(word, is_ascii_digit) && !std::ranges::all_of(word, is_ascii_digit);
}

bool is_year(std::string_view digits) {
  return digits.size() == 4 && (digits.starts_with("19") || digits.starts_with("20"));
}

}  // namespace

std::optional<std::string_view> table_stem(std::string_view name) {
  const auto remove_one_of = [&](std::initializer_list<std::string_view> extensions) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || !is_one_of(ascii_lower(extension_of(name)), extensions))
      return false;
    name = name.substr(0, dot);
    return true;
  };
  remove_one_of({"gz", "zst", "zstd", "xz", "bz2"});
  if (!remove_one_of({"jsonl", "ndjson", "jsonlines", "json", "csv", "tsv", "xlsx"}))
    return std::nullopt;
  return name;
}

ShardName::ShardName(std::string_view name) {
  std::string_view stem = table_stem(name).value_or(name);
  while (has_shard_extension(stem)) stem = stem.substr(0, stem.rfind('.'));
  for (const std::string_view mark : {"-of-", "_of_"}) {
    const std::size_t of = stem.rfind(mark);
    if (total || of == std::string_view::npos || of == 0 || !is_ascii_digit(stem[of - 1])) continue;
    const std::string_view rest = stem.substr(of + mark.size());
    total = parse_unsigned(rest.substr(0, rest.find_first_not_of(decimal_digits)));
    if (total) stem = stem.substr(0, of);
  }
  prefix = without_final_digits(stem);
  digits = stem.size() - prefix.size();
  number = parse_unsigned(stem.substr(prefix.size()));
  suffix = name.substr(stem.size());
  if (!number) total.reset();
}

std::string ShardName::with_number(std::uint64_t other) const {
  return fmt::format("{}{:0{}}{}", prefix, other, digits, suffix);
}

std::string series_of(std::string_view name, bool keeps_numbers) {
  std::string series;
  for (std::size_t at = 0, end = 0; at < name.size(); at = end + 1) {
    end = std::min(name.find_first_of(word_separators, at), name.size());
    std::string_view word = name.substr(at, end - at);
    const std::string lower = ascii_lower(word);
    if (is_hash(lower)) break;  // the rest of a UUID follows
    const std::string_view letters = without_final_digits(lower);
    // A split's name has no dash, so a number after one counts a writer.
    const bool is_kept_number = keeps_numbers && letters.empty() && !word.empty() &&
                                !series.empty() && name[at - 1] != '-' && series.size() + 1 == at;
    if (!is_kept_number &&
        (is_one_of(letters, counting_words) || is_one_of(lower, shard_extensions))) {
      continue;
    }
    // `test2` and `fold3` are names of their own, but `gpu3` and Kaggle's `test02` only count.
    const std::string_view digits = word.substr(letters.size());
    const bool is_whole = keeps_numbers || is_year(digits) || letters == "fold" ||
                          (is_held_out_split(letters) && digits.size() == 1);
    if (!is_whole) word = word.substr(0, letters.size());
    if (!series.empty()) series += name[at - 1];
    series += word;
  }
  return series;
}

std::string as_split_name(std::string words) {
  std::ranges::replace_if(words, [](char c) { return !is_ascii_alnum(c) && c != '-'; }, '_');
  words = words.substr(std::min(words.find_first_not_of("-_"), words.size()), 64);
  return is_valid_split(words) ? words : std::string(default_split);
}

std::filesystem::path naming_path(const std::filesystem::path& shard) {
  if (shard.filename() != "data.mdb") return shard;
  const Path folder = folder_of(shard);
  const bool has_name = folder.filename() != "." && folder.filename() != "..";
  return has_name ? folder : full_path(shard).parent_path();
}

std::string KeyStems::make(const std::filesystem::path& file) {
  const Path shard = naming_path(file);
  std::string stem = shard.filename();
  const ShardName name(stem);
  stem.resize(table_stem(stem).value_or(stem).size());
  while (format_by_name(stem) && stem.find('.') != std::string::npos) stem.resize(stem.rfind('.'));
  const std::string folder = shard.parent_path().filename();
  if (is_split_name(folder)) stem = folder + '-' + stem;
  std::ranges::replace_if(stem, [](char c) { return !is_ascii_alnum(c) && c != '-'; }, '_');
  stem = stem.substr(0, 60);
  // TFDS puts the number after the extension. Shards that are converted apart must differ too.
  const bool lost_number = name.total && !ShardName(stem).total;
  std::uint64_t& count = counts_[stem];
  count = std::max(count, lost_number ? name.number.value_or(0) : 0) + 1;
  return count == 1 ? stem : fmt::format("{}+{}", stem, count);
}

}  // namespace shard
