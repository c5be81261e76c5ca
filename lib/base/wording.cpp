// Formats counts, byte sizes, percentages, durations and lists as messages show them.
#include "base/wording.h"

#include <fmt/format.h>

#include <cmath>

#include "formats/common/text.h"

namespace shard {

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : plural);
}

std::string byte_size(double bytes) {
  if (bytes < 999.5) return fmt::format("{:.0f} B", bytes);
  for (const char* unit : {"kB", "MB", "GB", "TB"}) {
    bytes /= 1000;
    if (bytes < 9.995) return fmt::format("{:.2f} {}", bytes, unit);
    if (bytes < 99.95) return fmt::format("{:.1f} {}", bytes, unit);
    if (bytes < 999.5) return fmt::format("{:.0f} {}", bytes, unit);
  }
  return fmt::format("{:.2f} PB", bytes / 1000);
}

std::string rounded(double number) {
  if (number >= 99.95 && number < 1e18)
    return with_commas(static_cast<std::uint64_t>(std::round(number)));
  return fmt::format("{:.3g}", number);
}

std::string percent(double share) {
  const double value = std::floor((1000 * share) + 1e-6) / 10;
  return (value < 100 ? fmt::format("{}", value) : rounded(std::floor(value))) + '%';
}

std::string duration(double seconds) {
  return seconds < 0.9995 ? rounded(1000 * seconds) + " ms" : rounded(seconds) + " s";
}

std::string shell_word(std::string_view word) {
  const auto needs_no_quotes = [](char c) {
    return is_ascii_alnum(c) || std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, needs_no_quotes)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

std::string joined(std::span<const std::string> items, std::string_view separator) {
  std::string out;
  for (const std::string& item : items) {
    if (&item != items.data()) out += separator;
    out += item;
  }
  return out;
}

std::string as_ranges(const std::set<std::uint64_t>& numbers) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const std::uint64_t first = *next;
    std::uint64_t last = first;
    while (++next != numbers.end() && *next == last + 1) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return joined(ranges, ",");
}

std::string listed(const std::vector<std::string>& items, std::size_t max_items) {
  std::string out = joined(std::span(items).first(std::min(items.size(), max_items)), ", ");
  if (items.size() > max_items)
    out += fmt::format(" and {} more", with_commas(items.size() - max_items));
  return out;
}

}  // namespace shard
