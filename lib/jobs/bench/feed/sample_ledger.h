// SampleLedger: which samples the Loaders have been through, with each fault counted once.
#pragma once

#include "base/finding_log.h"
#include "loader/batch.h"

namespace shard {

/// What became of a sample. One that could not be read has a fault(), and no `failure`.
struct SampleOutcome {
  loading::SampleRef* ref = nullptr;
  std::uint64_t link_bytes = 0;
  std::optional<Finding> failure;  ///< In decoding, or on the way to the GPU.
};

/// The first five members count each sample once, however many epochs had it.
struct LoadedShard {
  std::uint64_t seen = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t corrupt = 0;      ///< Read intact, but an error in a later stage.
  std::uint64_t undecodable = 0;  ///< In a format that we have no decoder for.
  std::unique_ptr<Error> first_read_fault;
  std::uint64_t delivered = 0;  ///< In the latest run.
};

/// Takes one bit for each sample of a shard that is partly seen, and another if it has a fault.
class SampleLedger {
 public:
  /// Both must outlive the ledger. Failures go to `findings`, but faults in reading do not.
  SampleLedger(const Manifest& manifest, FindingLog& findings);

  /// These two are thread-safe. The other calls are for the time between runs.
  void add(std::span<const SampleOutcome> outcomes);
  [[nodiscard]] bool has_seen_all() const { return unseen_ == 0; }

  void begin_run();
  [[nodiscard]] const LoadedShard& shard(std::size_t number) const { return shards_[number]; }

 private:
  struct MarkedShard : LoadedShard {
    std::vector<bool> is_seen;  ///< Empty before the first sample and after the last.
    std::vector<bool> is_rejected;
  };

  void reject(MarkedShard& shard, const SampleOutcome& outcome);

  const Manifest& manifest_;
  FindingLog& findings_;
  std::mutex mutex_;
  std::vector<MarkedShard> shards_;
  std::atomic<std::uint64_t> unseen_;
};

}  // namespace shard
