#include "core/words.h"

#include <fmt/core.h>

namespace shard {

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : plural);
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

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  std::string out;
  for (std::size_t i = 0; i < items.size() && i < most; ++i) {
    out += i == 0 ? "" : ", ";
    out += items[i];
  }
  if (items.size() > most) out += fmt::format(" and {} more", grouped(items.size() - most));
  return out;
}

}  // namespace shard
