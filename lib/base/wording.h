// Wording: formats numbers, sizes, durations and lists for messages.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// `1,281,167`
std::string with_commas(std::uint64_t number);

/// `1 shard`, `2,000 shards`, `3 classes`
std::string counted(std::uint64_t number, std::string_view noun);

/// `2.20 GB`, in decimal units.
std::string byte_size(double bytes);
inline std::string byte_size(std::uint64_t bytes) { return byte_size(static_cast<double>(bytes)); }

/// `45,511`, `21.7` or `0.25`: three significant digits, or all that precede the point.
std::string rounded(double number);

inline std::string sample_rate(double per_second) { return rounded(per_second) + " samples/s"; }
inline std::string byte_rate(double per_second) { return byte_size(per_second) + "/s"; }

/// `89.9%`. Rounds down, so that a value just below a threshold is never shown as the threshold.
std::string percent(double share);

/// `45 ms`, `1.5 s`
std::string duration(double seconds);

/// Quotes `word` for a shell, if it needs quoting.
std::string shell_word(std::string_view word);

std::string joined(std::span<const std::string> items, std::string_view separator);

/// `0-3,7`, as Slurm's --array takes it.
std::string as_ranges(const std::set<std::uint64_t>& numbers);

/// `a, b, c and 7 more`
std::string listed(const std::vector<std::string>& items, std::size_t max_items = 5);

}  // namespace shard
