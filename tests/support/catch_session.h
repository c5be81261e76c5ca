// run_tests(): Catch2's runner, for test programs with a main() of their own.
#pragma once

namespace shard::test {

/// Catch2's own main().
int run_tests(int argc, char** argv);

}  // namespace shard::test
