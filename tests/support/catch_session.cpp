// Compiles Catch2's runner once, for all test programs.
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include "support/catch_session.h"

int shard::test::run_tests(int argc, char** argv) { return Catch::Session().run(argc, argv); }
