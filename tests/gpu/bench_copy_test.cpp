// Tests what a verified block costs, and where shardbench places the blame for a mismatch.
#include "base/finding_log.h"
#include "bench_fakes.h"
#include "jobs/bench/run/mismatch.h"
#include "reader/scan/shard_scanner.h"

namespace shard::test {
namespace {

ShardSet locate_packed(const Job& job, const PackedDataset& packed) {
  FindingLog findings;
  return locate_shards(job, packed.options().inputs, {}, findings, {});
}

TEST_CASE("a block costs one copy, one kernel, one event and one wait") {
  const PackedDataset packed(make_tree(200, 3000));
  ReplayOptions options = packed.options();
  const std::uint64_t blocks = divide_up(replay_on({}, options).bytes, *options.block_bytes);
  const std::map<std::string, std::size_t> one_pass = fake_report().calls_by_name;
  options.repeats = 2;
  replay_on({}, options);
  std::vector<std::string> for_each_block;
  for (const auto& [name, calls] : fake_report().calls_by_name)
    for_each_block.insert(for_each_block.end(), divide_up(calls - one_pass.at(name), blocks), name);
  CHECK(for_each_block == std::vector<std::string>{"cudaEventRecord", "cudaEventSynchronize",
                                                   "cudaMemcpyAsync", "cudaSetDevice",
                                                   "launch_checksums"});
}

TEST_CASE("blocks for a GPU are as large as the memory allows, unless their size is given") {
  const PackedDataset packed(make_tree(4, 100), 2);
  const auto ring_of = [&](std::optional<std::uint64_t> block_bytes,
                           std::optional<std::uint64_t> depth, std::uint64_t memory_bytes) {
    ReplayOptions options = packed.options();
    options.block_bytes = block_bytes;
    options.depth = depth;
    reset_fake();
    const Tuning tuning = replay(options, {.threads = 2, .memory_bytes = memory_bytes}).tuning;
    return std::vector{tuning.depth, tuning.block_bytes >> 10};
  };
  using Ring = std::vector<std::uint64_t>;
  CHECK(ring_of({}, {}, 1 << 30) == Ring{4, 4096});
  CHECK(ring_of({}, {}, 64 << 20) == Ring{4, 2048});
  CHECK(ring_of({}, 8, 64 << 20) == Ring{8, 1024});
  CHECK(ring_of(256 << 10, {}, 1 << 30) == Ring{16, 256});
}

TEST_CASE("a scan that leaves payloads to its consumer still checks the headers") {
  const PackedDataset packed({{"a.txt", "first"}, {"b.txt", "second"}, {"c.txt", "third"}});
  packed.damage("second");
  packed.damage("c.txt");
  const Runtime runtime{};
  Job job(runtime);
  const ShardSet set = locate_packed(job, packed);
  const std::unique_ptr<Engine> engine = make_inline_engine();
  for (const bool leaves_payloads : {false, true}) {
    FindingLog findings;
    const ScanResult result =
        scan_shard(job, {.engine = engine.get()}, BlockRing(1, page_bytes), set.shards[0], findings,
                   {.verifies_payloads = leaves_payloads});
    CHECK(result.counts.damaged == (leaves_payloads ? 1 : 2));
  }
}

TEST_CASE("a member that is larger than the ring is blamed on the storage or on the transfer") {
  const PackedDataset packed({{"a.bin", "needle" + noise(400'000, 1)}});
  const ReplayResult flipped = replay_on({.spoil_from_bytes = 64 << 10}, packed.options());
  REQUIRE(codes_of(flipped) == Codes{"device_mismatch"});
  CHECK(mentions({flipped.findings.listed[0].message}, "intact when the host read it again"));

  packed.damage("needle");
  const ReplayResult damaged = replay_on({}, packed.options());
  REQUIRE(codes_of(damaged) == Codes{"checksum_mismatch"});
  CHECK(damaged.samples == 0);
  CHECK(damaged.corrupt_samples == 1);
  ReplayOptions on_host = packed.options();
  on_host.device = Device::host;
  const Finding expected = replay(on_host).findings.listed.at(0);
  CHECK(damaged.findings.listed[0].message == expected.message);
  CHECK(damaged.findings.listed[0].where.offset == expected.where.offset);
  CHECK(damaged.findings.listed[0].where.key == "a");
}

TEST_CASE("a read that goes wrong only once is not blamed on the GPU") {
  const PackedDataset packed({{"a.txt", "first"}, {"b.txt", "second"}});
  const ShardSet set = locate_packed(Job({}), packed);
  const Index index = set.shards[0].valid_index().value();
  std::string bytes = slurp(packed.shard(0));
  bytes.at(bytes.find("second")) ^= 1;
  const BlockRing ring(1, round_up(bytes.size(), page_bytes));
  reset_fake();
  const auto link = gpu::make_link({}, 1, ring.block_bytes(), ring.memory());
  std::ranges::copy(as_bytes(bytes), ring.memory().begin());
  DeviceVerifier verifier(*link, &index);
  verifier.send(0, ring.memory().first(bytes.size()));
  verifier.reclaim_all();

  const CorruptRange* range = verifier.find_corrupt(0, bytes.size());
  REQUIRE(range != nullptr);
  const Finding finding = explain_mismatch(set.shards[0], &index, *range, {});
  CHECK(finding.code == "checksum_mismatch");
  CHECK(finding.where.offset == bytes.find("recond"));
  CHECK(mentions({finding.message}, "corrupt in host memory, but intact when it was read again"));
}

}  // namespace
}  // namespace shard::test
