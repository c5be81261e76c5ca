// Implements SampleLedger with a bitmap for each shard.
#include "jobs/bench/feed/sample_ledger.h"

namespace shard {
namespace {

/// Returns whether the bit was clear.
bool mark(std::vector<bool>& bits, std::size_t size, std::size_t number) {
  bits.resize(size);
  if (bits[number]) return false;
  bits[number] = true;
  return true;
}

}  // namespace

SampleLedger::SampleLedger(const Manifest& manifest, FindingLog& findings)
    : manifest_(manifest),
      findings_(findings),
      shards_(manifest.shards.size()),
      unseen_(manifest.samples()) {}

void SampleLedger::begin_run() {
  for (MarkedShard& shard : shards_) shard.delivered = 0;
}

void SampleLedger::add(std::span<const SampleOutcome> outcomes) {
  const std::scoped_lock lock(mutex_);
  for (const SampleOutcome& outcome : outcomes) {
    const loading::SampleRef& ref = *outcome.ref;
    MarkedShard& shard = shards_[ref.chunk->shard];
    const std::uint64_t samples = manifest_.shards[ref.chunk->shard].samples;
    if (shard.seen < samples && mark(shard.is_seen, samples, ref.sample)) {
      --unseen_;
      if (++shard.seen == samples) shard.is_seen = std::vector<bool>();
    }
    if (!outcome.failure && ref.fault() == nullptr) {
      ++shard.delivered;
    } else if (mark(shard.is_rejected, samples, ref.sample)) {
      reject(shard, outcome);
    }
  }
}

void SampleLedger::reject(MarkedShard& shard, const SampleOutcome& outcome) {
  if (outcome.failure) {
    ++(outcome.failure->severity == Severity::error ? shard.corrupt : shard.undecodable);
    findings_.add(*outcome.failure);
  } else if (shard.unreadable++ == 0) {
    shard.first_read_fault = std::make_unique<Error>(*outcome.ref->fault());
  }
}

}  // namespace shard
