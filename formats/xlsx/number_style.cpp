// Recognises the number formats of dates, times and padded ids, and writes numbers as text.
#include "formats/xlsx/number_style.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard::xlsx {
namespace {

constexpr std::int64_t day_milliseconds = 86'400'000;
constexpr double days_to_year_10000 = 2'958'466;

/// The format for positive numbers in lower case, without literal text, colours and locales.
std::string placeholders_of(std::string_view code) {
  std::string kept;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = ascii_lower(code[at]);
    if (c == '\\' || c == '_' || c == '*') {
      ++at;
    } else if (c == '"' || c == '[') {
      const std::size_t end = std::min(code.find(c == '[' ? ']' : c, at + 1), code.size());
      const std::string_view inside = code.substr(at + 1, end - at - 1);
      if (c == '[' && inside.find_first_not_of("hHmMsS") == std::string_view::npos) kept += "[h]";
      at = end;
    } else {
      kept += c;
    }
  }
  return kept;
}

std::string time_text(std::int64_t milliseconds) {
  const std::int64_t seconds = milliseconds / 1000;
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60) +
         (milliseconds % 1000 != 0 ? fmt::format(".{:03}", milliseconds % 1000) : "");
}

std::string date_text(std::int64_t serial, bool counts_from_1904) {
  namespace chrono = std::chrono;
  // Excel takes 1900 for a leap year.
  constexpr std::int64_t false_leap_day = 60;
  if (!counts_from_1904 && serial == false_leap_day) return "1900-02-29";
  const chrono::sys_days epoch = counts_from_1904          ? chrono::year(1904) / 1 / 1
                                 : serial < false_leap_day ? chrono::year(1899) / 12 / 31
                                                           : chrono::year(1899) / 12 / 30;
  const chrono::year_month_day date(epoch + chrono::days(serial));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

/// Whatever the format hides, such as the time of a date, is kept.
std::string moment_text(double days, NumberStyle style, bool counts_from_1904) {
  const std::int64_t milliseconds = std::llround(days * day_milliseconds);
  if (style.is_duration || (!style.has_date && milliseconds < day_milliseconds))
    return time_text(milliseconds);
  const std::int64_t time = milliseconds % day_milliseconds;
  return date_text(milliseconds / day_milliseconds, counts_from_1904) +
         (style.has_time || time != 0 ? ' ' + time_text(time) : "");
}

}  // namespace

NumberStyle built_in_style(std::uint64_t format_id) {
  const auto is_in = [&](std::uint64_t first, std::uint64_t last) {
    return format_id >= first && format_id <= last;
  };
  // 27 to 36 and 50 to 58 are East Asian.
  return {.has_date =
              is_in(14, 17) || format_id == 22 || is_in(27, 31) || is_in(34, 36) || is_in(50, 58),
          .has_time = is_in(18, 22) || is_in(32, 33) || is_in(45, 47),
          .is_duration = format_id == 46};
}

NumberStyle style_of_code(std::string_view format_code) {
  constexpr std::size_t max_digits = 64;
  const std::string code = placeholders_of(format_code);
  const auto has_any = [&](const char* letters) {
    return code.find_first_of(letters) != std::string::npos;
  };
  if (format_code.find_first_not_of('0') == std::string_view::npos)
    return {.min_digits = static_cast<std::uint8_t>(std::min(format_code.size(), max_digits))};
  if (has_any("#?") || code.find("general") != std::string::npos || code == "standard") return {};
  const bool has_time = has_any("hs");
  return {.has_date = has_any("yd") || (has_any("m") && !has_time),
          .has_time = has_time,
          .is_duration = has_any("[")};
}

std::string number_text(std::string_view stored, NumberStyle style, bool counts_from_1904) {
  const std::optional<double> value = parse_decimal(stored);
  if (!value) throw FormatError(fmt::format("'{}' is not a number", clipped(stored, 40)));
  if ((style.has_date || style.has_time) && *value >= 0 && *value < days_to_year_10000)
    return moment_text(*value, style, counts_from_1904);
  // Programs may write longer integers than a double holds.
  if (std::ranges::all_of(stored, is_ascii_digit))
    return fmt::format("{:0>{}}", stored, unsigned{style.min_digits});
  if (*value != std::trunc(*value) || std::abs(*value) > 0x1p53)
    return fmt::format("{:.15g}", *value);
  return fmt::format("{:0{}}", static_cast<std::int64_t>(*value), unsigned{style.min_digits});
}

}  // namespace shard::xlsx
