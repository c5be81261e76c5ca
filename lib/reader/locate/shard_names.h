// ShardName: the parts of a foreign shard's file name, which give its number and its series.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace shard {

inline constexpr std::string_view word_separators = "-_. ";

/// `a` for `a.jsonl.gz`, `a.json`, `a.csv` or `a.xlsx`. Nothing for the name of any other file.
std::optional<std::string_view> table_stem(std::string_view name);

/// `train-00002-of-00008.parquet` has the prefix `train-`, the number 2 and the total 8.
struct ShardName {
  explicit ShardName(std::string_view name);

  /// The name of another shard of the series.
  [[nodiscard]] std::string with_number(std::uint64_t other) const;

  std::string prefix;  ///< All before the number, or else before the extensions.
  std::optional<std::uint64_t> number;
  std::size_t digits = 0;
  std::string suffix;
  std::optional<std::uint64_t> total;
};

/// The words of a name that may be a split or a config, without counters: `train` for
/// `train-rank3-`, and nothing for `part-0`. Hugging Face's `train.clean.100` needs
/// `keeps_numbers`.
std::string series_of(std::string_view name, bool keeps_numbers);

/// `words` with `_` for what a split's name cannot hold. `train` if nothing is left.
std::string as_split_name(std::string words);

/// The path whose name tells what a shard holds: for LMDB's `data.mdb` its folder, and otherwise
/// its own.
std::filesystem::path naming_path(const std::filesystem::path& shard);

/// Makes the prefixes for the keys of records that have none.
class KeyStems {
 public:
  /// `shard_00003` for `shard.00003.mds`, after the folder's name if that names a split. No result
  /// is given twice.
  std::string make(const std::filesystem::path& file);

 private:
  std::map<std::string, std::uint64_t> counts_;
};

}  // namespace shard
