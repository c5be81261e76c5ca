// libFuzzer's entry point. The variable SHARD_FUZZ names the target.
#include <cstdlib>

#include "targets.h"

/// libFuzzer calls it. $SHARD_FUZZ names the target.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const name = std::getenv("SHARD_FUZZ");
  static const auto& target = shard::test::fuzz_targets().at(name != nullptr ? name : "");
  if (!shard::test::keeps_contract(target, {data, size})) std::abort();
  return 0;
}
