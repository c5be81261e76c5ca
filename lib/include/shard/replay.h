// replay(): measures whether a node can read, verify and decode shards fast enough for its GPUs.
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

/// The rate that the node must sustain: a preset, or a batch and a step time, or a rate of stored
/// bytes.
struct Demand {
  std::string preset;
  std::optional<std::uint64_t> batch;  ///< Samples that each GPU takes in a step.
  std::optional<double> step_seconds;
  std::optional<double> stored_bytes_per_second;

  std::optional<std::uint64_t> gpus;              ///< By default 1.
  std::optional<std::uint64_t> sample_bytes;      ///< As it reaches the GPU. By default measured.
  std::optional<double> min_utilisation;          ///< By default the preset's, or 0.9.
  std::optional<std::uint64_t> prefetch_batches;  ///< Prepared for each GPU. By default 8.
};

enum class Device : std::uint8_t { automatic, cuda, host };

/// `automatic` is `cpu` if the demand has GPUs or there is a crop, and otherwise `none`.
enum class Decode : std::uint8_t { automatic, none, cpu, gpu };

struct ReplayOptions {
  std::vector<std::string> inputs;  ///< As for check().
  Demand demand;                    ///< For this node alone.
  Part part;                        ///< The shards that this node reads.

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
  bool sweep = false;                  ///< Try block sizes, depths and threads; use the best.

  std::optional<std::string> split{};   ///< By default all splits, as one dataset.
  std::optional<std::uint64_t> crop{};  ///< Decode a random resized crop of this side, and flip it.
  /// Whether Runtime::memory_bytes also limits the Loaders. If not, they share half of the node's
  /// memory, and so can have the settings that they have in training.
  bool limits_loaders = true;
};

struct Rate {
  double samples_per_second = 0;
  double bytes_per_second = 0;
};

struct Stage {
  std::string name;  ///< `read`, `verify`, `decode`, `gpu_copy`, or `together` for all at once.
  bool measured = false;
  std::string detail;  ///< How the stage ran, or why it did not.
  double seconds = 0;  ///< The mean time that a thread spent in this stage during the main run.
  /// The bytes are stored, decoded or copied to the GPU, depending on the stage.
  std::optional<Rate> supply;
  std::optional<Rate> demand;
  bool falls_short = false;
};

/// How busy the emulated accelerators were, and how long they stalled.
struct Emulation {
  std::uint64_t steps = 0;
  double utilisation = 0;
  /// A stall is the wait before any step but the first.
  double stall_p50_seconds = 0;
  double stall_p99_seconds = 0;
  double stall_worst_seconds = 0;
  std::vector<double> stall_seconds_by_rank;  ///< A stall counts for the rank that was ready last.
  std::optional<std::size_t> slowest_rank;    ///< Empty if there was no stall.
};

/// The demand with its defaults filled in, and how the supply compares.
struct Balance {
  std::string workload;  ///< A preset's label, or empty.
  /// The next four are 0 if the demand is a rate of stored bytes.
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

/// A time span of the main run.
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
  unsigned cpus = 0;  ///< Available to the process.
  std::uint64_t memory_bytes = 0;
  std::string storage;
  std::vector<std::string> gpus;  ///< Only the GPUs that were used.
  std::vector<std::string> versions;
};

/// The Loaders that fed a run. Names that shardpack.Loader has too mean the same there.
struct LoaderSettings {
  std::uint64_t ranks = 0;  ///< On this node. Each has a Loader of its own.
  std::uint64_t batch_size = 0;
  bool shuffle = true;
  std::uint64_t shuffle_buffer = 0;
  std::uint64_t prefetch = 0;
  unsigned threads = 0;

  std::uint64_t memory_bytes = 0;  ///< The limit for all ranks together.
  std::uint64_t steps = 0;         ///< In an epoch.
  /// The epoch with which the main run began, and up to 16 keys of rank 0's first batch in it.
  std::uint64_t first_epoch = 0;
  std::vector<std::string> first_keys;
};

/// The requests to object stores and web servers during all runs.
struct RemoteTraffic {
  std::uint64_t requests = 0;  ///< Including the retries.
  std::uint64_t retries = 0;
  std::uint64_t throttled = 0;  ///< Replies with the status 503 or 429.
  std::uint64_t bytes = 0;
  /// From sending a read to the start of its reply, to within 5%.
  double first_byte_p50_seconds = 0;
  double first_byte_p99_seconds = 0;
};

enum class Cache : std::uint8_t { cold, warm, unknown };

/// `measured` is for a run with no demand and no fault.
enum class Verdict : std::uint8_t { measured, pass, fail, inconclusive };

struct ReplayResult {
  Verdict verdict = Verdict::measured;
  std::vector<std::string> reasons;  ///< Why the run failed.
  std::vector<std::string> doubts;   ///< Why the run cannot pass, even if nothing failed.
  std::vector<std::string> advice;

  /// These describe the main run: the one with emulated accelerators, or else the one at full
  /// speed.
  std::uint64_t samples = 0;      ///< Verified and decoded successfully.
  std::uint64_t raw_samples = 0;  ///< Including the rejected samples.
  std::uint64_t bytes = 0;        ///< Stored.
  double seconds = 0;
  double warm_up_seconds = 0;
  std::vector<Interval> timeline;
  std::vector<Interval> repeats;
  double spread = 0;  ///< The best repeat minus the worst, as a share of the mean.

  std::vector<Stage> stages;
  std::optional<Balance> balance;
  std::optional<Emulation> emulation;
  Tuning tuning;
  std::vector<SweepPoint> sweep;

  Cache cache = Cache::unknown;     ///< As observed, whatever was asked for.
  std::uint64_t storage_bytes = 0;  ///< What the kernel fetched from block devices meanwhile.
  Device device = Device::host;     ///< Where the data ended up. Never `automatic`.
  Decode decode = Decode::none;     ///< Never `automatic`.
  std::optional<bool> gds_direct;   ///< Empty unless cuFile was used and reports it.
  Node node;

  std::string fingerprint;  ///< Of the shards' names, sizes and, if on record, checksums.
  Part part;
  std::string whole_fingerprint;  ///< The same for every part of one set of shards.
  std::uint64_t shards = 0;
  std::uint64_t shards_covered = 0;  ///< Shards read completely at least once.
  std::uint64_t dataset_bytes = 0;
  double stored_sample_bytes = 0;
  double sample_bytes = 0;            ///< As it reaches the GPU.
  bool verified = false;              ///< Whether every shard had checksums to compare with.
  std::uint64_t corrupt_samples = 0;  ///< Damaged or missing, each counted once over all runs.
  Findings findings;

  std::vector<std::string> splits{};    ///< That the shards belong to.
  std::optional<std::uint64_t> crop{};  ///< Empty unless images were cropped.
  /// Empty if the main run only scanned the shards, or read them through cuFile.
  std::optional<LoaderSettings> loader{};
  std::string loader_call{};  ///< In Python. Empty if no call does what the run did.
  /// Why there is no call, or how the run differs from the call or from what was asked for.
  std::vector<std::string> loader_notes{};
  std::optional<RemoteTraffic> remote{};  ///< Empty if all shards are local.
};

/// Reads shards as a training job would, and compares the rate with the demand. Throws Error.
ReplayResult replay(const ReplayOptions& options, const Runtime& runtime = {});

}  // namespace shard
