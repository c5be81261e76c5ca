// The main() of the unit tests.
#include "support/catch_session.h"

int main(int argc, char** argv) { return shard::test::run_tests(argc, argv); }
