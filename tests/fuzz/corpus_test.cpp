// Runs every saved fuzz input through its target, as an ordinary test.
#include "io/file.h"
#include "support/catch.h"
#include "targets.h"

namespace shard::test {
namespace {

TEST_CASE("every parser keeps its contract on its seeds, and on all that fuzzing found",
          "[formats]") {
  for (const auto& [name, target] : fuzz_targets()) {
    const Path folder = Path(SHARD_TEST_DATA) / "fuzz" / name;
    for (const std::string& file : list_folder(folder)) {
      CAPTURE(folder, file);
      CHECK(keeps_contract(target, read_file(folder / file, 1 << 20).value()));
    }
  }
}

}  // namespace
}  // namespace shard::test
