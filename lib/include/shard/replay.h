#pragma once

#include <shard/finding.h>
#include <shard/images.h>
#include <shard/part.h>
#include <shard/runtime.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace shard {

/// A published workload, for one accelerator.
struct Preset {
  std::string_view name;
  std::string_view label;  ///< With its source and that source's version.
  std::uint64_t batch = 0;
  double step_seconds = 0;
  std::uint64_t stored_sample_bytes = 0;
  double min_utilisation = 0;
};

std::span<const Preset> presets();

/// What the node is to prove: a preset, or a batch and a step time, or a rate of stored bytes.
struct Demand {
  std::string preset;
  std::optional<std::uint64_t> batch;  ///< Samples that each GPU takes in a step.
  std::optional<double> step_seconds;
  std::optional<double> stored_bytes_per_second;

  std::optional<std::uint64_t> gpus;              ///< By default 1.
  std::optional<std::uint64_t> sample_bytes;      ///< As it reaches the GPU. By default measured.
  std::optional<double> min_utilisation;          ///< By default the preset's, or 0.9.
  std::optional<std::uint64_t> prefetch_batches;  ///< That may wait for each GPU. By default 8.
};

enum class Device : std::uint8_t { automatic, cuda, host };

/// `automatic` is `cpu` if the demand has GPUs, and otherwise `none`.
enum class Decode : std::uint8_t { automatic, none, cpu, gpu };

struct ReplayOptions {
  std::vector<std::string> inputs;  ///< As for check().
  Demand demand;                    ///< Of this node alone.
  Part part;                        ///< The shards that it reads.

  Device device = Device::automatic;
  Decode decode = Decode::automatic;
  bool gds = false;   ///< Read straight into device memory, through cuFile.
  bool warm = false;  ///< Load the page cache first and read from it, instead of bypassing it.
  std::uint64_t max_pixels = default_max_pixels;

  std::optional<double> duration_seconds;  ///< Loop this long. By default every sample is read.
  std::optional<double> warm_up_seconds;
  std::optional<std::uint64_t> repeats;
  bool stages = false;  ///< Time each stage alone even without a demand.

  std::optional<std::uint64_t> block_bytes;
  std::optional<std::uint64_t> depth;  ///< Blocks in each ring.
  bool sweep = false;                  ///< Try sizes, depths and threads, and go on with the best.
};

struct Rate {
  double samples_per_second = 0;
  double bytes_per_second = 0;
};

struct Stage {
  std::string name;  ///< `read`, `verify`, `decode`, `gpu_copy`, or `together` for all at once.
  bool measured = false;
  std::string detail;  ///< How the stage ran, or why it did not.
  double seconds = 0;  ///< What one of its threads spent in it during the main run, on average.
  /// In the stage's own bytes: stored ones, decoded ones, or those on the link.
  std::optional<Rate> supply;
  std::optional<Rate> demand;
  bool falls_short = false;
};

/// What the emulated accelerators went through.
struct Emulation {
  std::uint64_t steps = 0;
  double utilisation = 0;
  /// Of the wait before each step but the first.
  double stall_p50_seconds = 0;
  double stall_p99_seconds = 0;
  double stall_worst_seconds = 0;
  std::vector<double> stall_seconds_by_rank;  ///< Each stall is put down to the last to be ready.
  std::optional<std::size_t> slowest_rank;    ///< Nothing if there was no stall.
};

/// The demand as it was understood, and how the supply compares.
struct Balance {
  std::string workload;  ///< A preset's label, or empty.
  /// These four are 0 if the demand is a rate of stored bytes.
  std::uint64_t gpus = 0;
  std::uint64_t batch = 0;
  double step_seconds = 0;
  std::uint64_t prefetch_batches = 0;
  double min_utilisation = 1;  ///< Also the share of its demand that a stage must supply.

  Rate required;  ///< The bytes are those that reach the GPUs.
  std::string bottleneck;
  double headroom = 0;  ///< Supply over demand.
  std::uint64_t max_gpus = 0;
};

/// A stretch of the main run.
struct Interval {
  double end_seconds = 0;
  Rate rate;
  std::optional<double> utilisation;
};

struct Tuning {
  std::uint64_t block_bytes = 0;
  std::uint64_t depth = 0;
  unsigned threads = 0;
};

struct SweepPoint {
  std::string varied;  ///< `block_bytes`, `depth` or `threads`.
  Tuning tuning;
  double bytes_per_second = 0;
};

struct Node {
  std::string host;
  std::string cpu;
  unsigned cpus = 0;  ///< That the process may use.
  std::uint64_t memory_bytes = 0;
  std::string storage;
  std::vector<std::string> gpus;  ///< Those that were used.
  std::vector<std::string> versions;
};

enum class Cache : std::uint8_t { cold, warm, unknown };

/// `measured` is for a run with no demand and no fault.
enum class Verdict : std::uint8_t { measured, pass, fail, inconclusive };

struct ReplayResult {
  Verdict verdict = Verdict::measured;
  std::vector<std::string> reasons;  ///< Why it failed.
  std::vector<std::string> doubts;   ///< Why it could not pass, had nothing failed.
  std::vector<std::string> advice;

  /// Of the main run: that with emulated accelerators if there are any, or else one at full speed.
  std::uint64_t samples = 0;      ///< That verified and decoded.
  std::uint64_t raw_samples = 0;  ///< Those and the others.
  std::uint64_t bytes = 0;        ///< Stored.
  double seconds = 0;
  double warm_up_seconds = 0;
  std::vector<Interval> timeline;
  std::vector<Interval> repeats;
  double spread = 0;  ///< Between the best repeat and the worst, as a share of their mean.

  std::vector<Stage> stages;
  std::optional<Balance> balance;
  std::optional<Emulation> emulation;
  Tuning tuning;
  std::vector<SweepPoint> sweep;

  Cache cache = Cache::unknown;     ///< As observed, whatever was asked for.
  std::uint64_t storage_bytes = 0;  ///< What the kernel fetched from block devices meanwhile.
  Device device = Device::host;     ///< Where the data ended up. Never `automatic`.
  Decode decode = Decode::none;     ///< Never `automatic`.
  std::optional<bool> gds_direct;   ///< If cuFile was used, and tells.
  Node node;

  std::string fingerprint;  ///< Of the shards' names, sizes and, if on record, checksums.
  Part part;
  std::string whole_fingerprint;  ///< The same for every part of one set of shards.
  std::uint64_t shards = 0;
  std::uint64_t shards_covered = 0;  ///< That went the whole way at least once.
  std::uint64_t dataset_bytes = 0;
  double stored_sample_bytes = 0;
  double sample_bytes = 0;            ///< As it reaches the GPU.
  bool verified = false;              ///< Whether every shard had checksums to compare with.
  std::uint64_t corrupt_samples = 0;  ///< Damaged or missing, each counted once over all runs.
  Findings findings;
};

/// Replays shards as a training job would, verifies them, times that, and judges it against the
/// demand. Throws Error.
ReplayResult replay(const ReplayOptions& options, const Runtime& runtime = {});

}  // namespace shard
