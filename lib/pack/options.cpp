#include "pack/options.h"

#include <fmt/core.h>

#include "core/words.h"
#include "dataset/layout.h"
#include "formats/common/text.h"
#include "source/names.h"

namespace shard {
namespace {

constexpr std::uint64_t default_shard_bytes = 256 << 20;
/// Suits one, two, four or eight readers.
constexpr std::uint64_t default_multiple = 8;
constexpr std::size_t max_split_bytes = 64;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorKind::usage, {}, otherwise);
}

}  // namespace

bool is_valid_split(std::string_view name) {
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= max_split_bytes && is_ascii_alnum(name[0]) &&
         std::ranges::all_of(name, fits);
}

std::uint64_t reader_count(const PackOptions& options) {
  return std::uint64_t{options.ranks.value_or(1)} * options.workers.value_or(1);
}

void validate(const PackOptions& options) {
  require(is_valid_split(options.split),
          fmt::format("--split '{}' cannot name shards; use letters, digits, '-' and '_'",
                      options.split));
  require(!options.splits_from_dirs || options.split == PackOptions().split,
          "give --split or --splits dirs, not both");
  require(!options.shards || !options.shard_bytes, "give --shards or --shard-size, not both");
  require(options.shard_bytes != 0U, "--shard-size must be above 0");
  const std::uint64_t readers = reader_count(options);
  require(readers >= 1 && readers <= max_shards,
          fmt::format("--ranks times --workers must be from 1 to {}", grouped(max_shards)));
  if (const auto shards = options.shards) {
    require(*shards >= 1 && *shards <= max_shards,
            fmt::format("--shards must be from 1 to {}", grouped(max_shards)));
    require(*shards % readers == 0,
            fmt::format("--shards {} is not a multiple of ranks x workers, which is {}; try "
                        "--shards {}",
                        *shards, readers, round_up(*shards, readers)));
  }
  require(options.max_skipped.percent >= 0 && options.max_skipped.percent <= 100,
          "--max-skipped must be a count, or from 0% to 100%");
}

std::uint64_t shard_count(const PackOptions& options, std::uint64_t samples, std::uint64_t bytes,
                          bool is_main_split) {
  if (options.shards && is_main_split) return fit_shard_count(options, *options.shards, samples);
  const bool by_default = !options.shard_bytes && !options.ranks && !options.workers;
  const std::uint64_t wanted =
      round_up(divide_up(bytes, options.shard_bytes.value_or(default_shard_bytes)),
               by_default ? default_multiple : reader_count(options));
  const std::uint64_t count = fit_shard_count(options, wanted, samples);
  require(count <= max_shards, fmt::format("that would make {}, and the limit is {}; raise "
                                           "--shard-size",
                                           counted(count, "shard"), grouped(max_shards)));
  return count;
}

std::uint64_t fit_shard_count(const PackOptions& options, std::uint64_t wanted,
                              std::uint64_t samples) {
  if (wanted <= samples) return wanted;
  const std::uint64_t readers = reader_count(options);
  return samples < readers ? samples : samples - (samples % readers);
}

bool is_evened(const PackOptions& options, std::string_view split) {
  return options.even && !is_held_out_split(split);
}

std::map<std::string, OptionValue> content_options(const PackOptions& options) {
  using std::string;
  const auto same_stem = std::to_array<const char*>({"refuse", "pair", "separate"});
  std::map<string, OptionValue> recorded{
      {"labels", string(options.labels_from_dirs ? "dirs" : "none")},
      {"splits", string(options.splits_from_dirs ? "dirs" : "none")},
      {"same_stem", string(same_stem.at(static_cast<std::size_t>(options.same_stem)))},
      {"images", string("trust")},
      {"order", string(options.order == Order::shuffle ? "shuffle" : "name")},
      {"seed", options.seed},
      {"even", options.even}};
  if (options.shards) recorded["shards"] = *options.shards;
  if (options.shard_bytes) recorded["shard_size"] = *options.shard_bytes;
  if (options.ranks) recorded["ranks"] = std::uint64_t{*options.ranks};
  if (options.workers) recorded["workers"] = std::uint64_t{*options.workers};
  return recorded;
}

}  // namespace shard
