// Scratch records: values come back unchanged, and records sort as their values do.
#include "base/record.h"

#include <map>
#include <random>
#include <set>
#include <vector>

#include "support/catch.h"

namespace shard::test {
namespace {

/// Short, and of the bytes that a SortKey must escape or order with care.
std::string random_key(std::mt19937_64& rng) {
  std::string key(rng() % 5, '\0');
  for (char& c : key) c = "\0\1a\xff"[rng() % 4];
  return key;
}

/// Of any magnitude, so that every byte decides some comparison.
std::uint64_t random_number(std::mt19937_64& rng) {
  const std::uint64_t bits = rng();
  return bits >> (rng() % 64);
}

TEST_CASE("a record gives back its values, and is refused if it is cut", "[base]") {
  std::mt19937_64 rng(GENERATE(1U, 2U));
  for (int round = 0; round < 100; ++round) {
    std::tuple<std::int32_t, double, std::optional<std::string>, std::variant<bool, std::string>,
               std::vector<std::uint64_t>, std::set<std::string>,
               std::map<std::string, std::uint16_t>>
        values;
    auto& [integer, real, optional, variant, vector, set, map] = values;
    integer = static_cast<std::int32_t>(rng());
    real = static_cast<double>(integer) / 3;
    if (rng() % 2 == 0) optional = random_key(rng);
    if (rng() % 2 == 0) variant = random_key(rng);
    while (rng() % 3 != 0) vector.push_back(random_number(rng));
    while (rng() % 3 != 0) set.insert(random_key(rng));
    while (rng() % 3 != 0) map[random_key(rng)] = static_cast<std::uint16_t>(integer);
    const std::string record = to_record(integer, real, optional, variant, vector, set, map);

    decltype(values) copy;
    const auto read = [&](std::string_view bytes) {
      return std::apply([&](auto&... items) { return from_record(bytes, items...); }, copy);
    };
    REQUIRE(read(record + "rest") == "rest");
    REQUIRE((copy == values));
    REQUIRE_THROWS_AS(read(record.substr(0, rng() % record.size())), FormatError);
  }
}

TEST_CASE("records sort as their values do, also with NULs in a SortKey", "[base]") {
  std::mt19937_64 rng(GENERATE(1U, 2U));
  std::set<std::tuple<bool, std::string, std::uint16_t, std::uint64_t>> sorted;
  while (sorted.size() < 2000) {
    sorted.insert({rng() % 2 == 0, random_key(rng), static_cast<std::uint16_t>(rng() % 3 * 255),
                   random_number(rng)});
  }
  std::string previous;
  for (const auto& values : sorted) {
    const auto& [flag, key, small, large] = values;
    const std::string record = to_record(flag, SortKey{key}, small, large);
    REQUIRE(previous < record);
    previous = record;

    std::tuple<bool, std::string, std::uint16_t, std::uint64_t> copy{false, "stale", 0, 0};
    auto& [flag_copy, key_copy, small_copy, large_copy] = copy;
    REQUIRE(from_record(record, flag_copy, SortKey{key_copy}, small_copy, large_copy).empty());
    REQUIRE((copy == values));
  }
}

}  // namespace
}  // namespace shard::test
