// The wording of numbers and lists in messages.
#include "base/wording.h"

#include "support/catch.h"

namespace shard::test {
namespace {

TEST_CASE("numbers read naturally", "[base]") {
  CHECK(counted(1, "shard") == "1 shard");
  CHECK(counted(1'281'167, "class") == "1,281,167 classes");
  CHECK(byte_size(999.0) == "999 B");
  CHECK(byte_size(999'700.0) == "1.00 MB");
  CHECK(listed({"a", "b", "c"}, 2) == "a, b and 1 more");
}

}  // namespace
}  // namespace shard::test
