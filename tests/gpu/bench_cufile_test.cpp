// Tests shardbench's `--gds` against a fake cuFile that falls back or refuses.
#include "bench_fakes.h"

#ifdef SHARD_HAS_CUFILE
namespace shard::test {
namespace {

ReplayOptions with_gds(const PackedDataset& packed) {
  ReplayOptions options = packed.options();
  options.gds = true;
  return options;
}

/// With a demand, the run goes on without cuFile but cannot pass. Without one, it is an error.
void check_refusal(const PackedDataset& packed, const char* function, std::string_view words) {
  ReplayOptions options = with_gds(packed);
  reset_fake({.failing_function = function});
  const std::optional<Error> error = error_of([&] { replay(options); });
  REQUIRE(error);
  CHECK(error->kind() == ErrorKind::usage);
  CHECK(mentions({error->what()}, words));

  options.demand.stored_bytes_per_second = 1;
  options.duration_seconds = 0.2;
  const ReplayResult result = replay_on({.failing_function = function}, options);
  CHECK(result.verdict == Verdict::inconclusive);
  CHECK(mentions(result.doubts, "--gds could not be measured"));
  CHECK(mentions(result.doubts, words));
  CHECK(result.samples > 0);
  CHECK_FALSE(result.gds_direct.has_value());
}

/// One test case, since only a process's first use of cuFile opens the driver.
TEST_CASE("whatever cuFile refuses is handled as if it were missing") {
  const PackedDataset packed(make_tree(20, 3000));
  reset_fake({.failing_function = "cuFileDriverOpen"});
  if (error_of([&] { replay(with_gds(packed)); }))
    check_refusal(packed, "cuFileDriverOpen", "cuFile could not open its driver");
  check_refusal(packed, "cuFileHandleRegister", "cuFile could not register this file");
  check_refusal(packed, "cuFileRead", "cuFile could not read this file");
  replay_on({}, with_gds(packed));
  CHECK_FALSE(fake_report().calls_by_name.contains("cuFileDriverOpen"));
}

TEST_CASE("a ring that cuFile cannot register is read all the same") {
  const PackedDataset packed(make_tree(100, 3000));
  const ReplayResult result =
      replay_on({.failing_function = "cuFileBufRegister"}, with_gds(packed));
  CHECK(result.samples == 100);
  CHECK(result.gds_direct == true);
  CHECK(mentions({stage_of(result, "read").detail}, "unregistered buffers"));
}

TEST_CASE("cuFile's reads are called direct only on its own word, for each replay") {
  const PackedDataset packed(make_tree(20, 3000));
  const ReplayOptions options = with_gds(packed);
  const ReplayResult staged = replay_on({.cufile = CuFileMode::compatible}, options);
  CHECK(staged.gds_direct == false);
  CHECK(mentions(staged.doubts, "through host memory"));
  CHECK(replay_on({}, options).gds_direct == true);
  CHECK_FALSE(replay_on({.cufile = CuFileMode::other_version}, options).gds_direct.has_value());
}

}  // namespace
}  // namespace shard::test
#endif
