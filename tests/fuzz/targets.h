// Each parser that we wrote, as a function of any bytes. `./dev fuzz` gives them to libFuzzer, and
// the tests give them tests/data/fuzz, which holds their seeds and all that fuzzing has found.
#pragma once

#include <functional>
#include <map>
#include <string_view>

namespace shard::test {

/// Returns false if a parser has broken its contract. It may throw FormatError, and nothing else.
using FuzzTarget = std::function<bool(std::string_view)>;

const std::map<std::string_view, FuzzTarget>& fuzz_targets();

/// The same, where a FormatError counts as keeping it.
bool keeps_contract(const FuzzTarget& target, std::string_view input);

}  // namespace shard::test
